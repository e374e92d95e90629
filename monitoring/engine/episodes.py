"""Curves to episodes.

An anomaly is opened by persistence, held by hysteresis, joined to its neighbours by a cooldown, and split where
something new happens during it. A trend lasts for as long as the detector's baseline is away from that of training.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import repeat
from typing import NamedTuple

import numpy as np

from monitoring.engine.clock import baseline_period
from monitoring.engine.constants import SPLIT_QUIET
from monitoring.engine.curve import Curve
from monitoring.engine.rules import Rules
from monitoring.engine.times import HOUR, Floats, Mask, Times

SEVERITY_BANDS = {"low": 0, "medium": 25, "high": 40, "critical": 60}
BRIEF_LEVEL = 4.0  # the most that a peak counts for in severity, unless it is sustained
TREND_HOURS = 24.0  # a trend ranks as a day's anomaly of its size, however old it is
TAIL_SHARE = 0.25
REBASE_WINDOWS = 64  # an anomaly that fades this soon after the baseline moved has not recovered


class EpisodeKind(StrEnum):
    """Episodes of one kind never overlap; those of different kinds may."""

    ANOMALY = "anomaly"
    TREND = "trend"
    LIMIT = "limit"  # a reading passed an engineer's limit
    OUTSIDE = "outside"  # raised by another system


class Ending(StrEnum):
    ONGOING = "ongoing"
    RECOVERED = "recovered"
    DATA_LOST = "data_lost"
    STOPPED = "stopped"
    SUPERSEDED = "superseded"  # a newer model took over
    OVERTAKEN = "overtaken"  # something new happened while it lasted, and the next episode begins where it ends
    PERSISTED = "persisted"  # it lasted until the baseline took it in; what remains of it is a trend's to report


class DetectedEpisode(NamedTuple):
    """An episode. It covers the windows with `start < window end <= end`."""

    start: int
    raised_at: int
    end: int
    peak: float
    severity: float
    ending: Ending
    kind: EpisodeKind = EpisodeKind.ANOMALY
    tail: int = 0  # for how long, up to its end, an anomaly's intensity was below TAIL_SHARE of its peak


def find_episodes(curve: Curve, rules: Rules) -> list[DetectedEpisode]:
    """Those of both kinds, in order of their starts."""
    return sorted(find_anomalies(curve, rules) + find_trends(curve), key=lambda episode: episode.start)


def of_kind(episodes: Iterable[DetectedEpisode], kind: EpisodeKind) -> list[DetectedEpisode]:
    return [episode for episode in episodes if episode.kind == kind]


def runs(mask: Mask, joined: Mask) -> tuple[Times, Times]:
    """First and last index of each run of True. `joined[i]` says whether a run may go on from i to i + 1."""
    goes_on = mask[:-1] & mask[1:] & joined
    return np.flatnonzero(mask & ~np.append(False, goes_on)), np.flatnonzero(mask & ~np.append(goes_on, False))


def persistent_runs(values: Floats, joined: Mask, rules: Rules) -> tuple[Times, Times]:
    first, last = runs(values > rules.threshold, joined)
    long_enough = last - first + 1 >= rules.persistence
    return first[long_enough], last[long_enough]


def find_anomalies(curve: Curve, rules: Rules) -> list[DetectedEpisode]:
    if not (curve.intensity > rules.threshold).any():
        return []
    ends, width, lost = curve.ends, curve.width, curve.silence > rules.gap_time(curve.width)
    first, _ = persistent_runs(curve.intensity, ~lost[:-1], rules)
    if not len(first):
        return []
    _, closes = runs(curve.intensity >= rules.closing_threshold, ~lost[:-1])
    last = closes[np.searchsorted(closes, first)]
    gaps_before = np.searchsorted(np.flatnonzero(lost), first)
    apart = (ends[first[1:]] - width - ends[last[:-1]] > rules.cooldown_time(width)) | (np.diff(gaps_before) > 0)
    first, last = first[np.append(True, apart)], last[np.append(apart, True)]
    splits = find_splits(curve, rules, first, ~lost[:-1])
    first, last = np.union1d(first, splits), np.union1d(last, splits - 1)

    def over_each(reduction: np.ufunc, values: Floats) -> Floats:
        bounds = np.column_stack([first, last + 1]).ravel()
        return reduction.reduceat(values, bounds[bounds < len(ends)])[::2]

    peaks = over_each(np.maximum, curve.intensity)
    levels = np.minimum(peaks, np.maximum(over_each(np.maximum, curve.sustained), BRIEF_LEVEL))
    severities = severity(levels, over_each(np.add, curve.excess) * width / HOUR)
    columns = ends[first] - width, ends[first + rules.persistence - 1], ends[last], peaks, severities
    endings = anomaly_endings(curve, rules, first, last, overtaken=np.isin(last + 1, splits))
    peak_by_window = np.repeat(np.append(np.inf, peaks), np.diff(first, prepend=0, append=len(ends)))
    high = np.flatnonzero(curve.intensity >= TAIL_SHARE * peak_by_window)
    tails = ends[last] - ends[high[np.searchsorted(high, last, side="right") - 1]]
    figures = (column.tolist() for column in columns)
    return list(map(DetectedEpisode, *figures, endings, repeat(EpisodeKind.ANOMALY), tails.tolist()))


def find_splits(curve: Curve, rules: Rules, opened: Times, joined: Mask) -> Times:
    """Where novelty would itself open an episode, after a quiet spell within one that is already open."""
    first, last = persistent_runs(np.minimum(curve.novelty, curve.intensity), joined, rules)
    raised = opened[np.searchsorted(opened, first, side="right") - 1] + rules.persistence - 1
    last_news = np.maximum(raised, np.append(0, last)[:-1])
    return first[curve.ends[first] - curve.ends[last_news] > max(SPLIT_QUIET, rules.cooldown_time(curve.width))]


def anomaly_endings(curve: Curve, rules: Rules, first: Times, last: Times, overtaken: Mask) -> list[Ending]:
    def any_within(times: Times, after: Times, until: Times) -> Mask:
        return np.searchsorted(times, until, side="right") > np.searchsorted(times, after, side="right")

    began, ended, width = curve.ends[first], curve.ends[last], curve.width
    lost = curve.silence[last] > rules.gap_time(width)
    rebases = curve.baseline.times[curve.baseline["rebase"] > rules.closing_threshold / 2]
    tests = {
        Ending.OVERTAKEN: overtaken,
        Ending.STOPPED: lost & any_within(curve.stops, ended, ended + rules.gap_time(width) + width),
        Ending.DATA_LOST: lost,
        Ending.ONGOING: last == len(curve.ends) - 1,
        Ending.PERSISTED: any_within(rebases, np.maximum(began, ended - REBASE_WINDOWS * width), ended + width)
        & (ended - began > baseline_period(width)),
        Ending.RECOVERED: np.ones(len(last), bool),
    }
    endings = list(tests)
    return [endings[index] for index in np.argmax(list(tests.values()), axis=0).tolist()]


def find_trends(curve: Curve) -> list[DetectedEpisode]:
    """No threshold, stop or gap bears on a trend."""
    ends, sizes = curve.baseline.times, curve.baseline["trend"]
    onsets = curve.baseline["trend_onset"] > 0
    trends = []
    for first, last in zip(*runs(sizes > 0, ~onsets[1:]), strict=True):
        raised_at, peak = int(ends[first]), sizes[first : last + 1].max()
        rank, ending = float(severity(peak, np.array(TREND_HOURS))), trend_ending(sizes[last + 1 :])
        start, end = raised_at - curve.width, int(ends[last])
        trends.append(DetectedEpisode(start, raised_at, end, float(peak), rank, ending, EpisodeKind.TREND))
    return trends


def trend_ending(later_sizes: Floats) -> Ending:
    if not len(later_sizes):
        return Ending.ONGOING
    return Ending.OVERTAKEN if later_sizes[0] > 0 else Ending.RECOVERED


def severity(level: Floats, excess_hours: Floats) -> Floats:
    """Roughly 15 to 100. Twice the level adds about ten points, and twice the length two and a half."""
    return 120 * np.tanh(np.log2(1 + level) / 12) + 2.5 * np.log2(1 + excess_hours)


def severity_band(value: float) -> str:
    return [name for name, floor in SEVERITY_BANDS.items() if value >= floor][-1]


def in_alert(ends: Times, episodes: Sequence[DetectedEpisode]) -> Mask:
    """The windows from each anomaly's raising to its end."""
    anomalies = of_kind(episodes, EpisodeKind.ANOMALY)
    edges = np.zeros(len(ends) + 1, dtype=np.int64)
    np.add.at(edges, np.searchsorted(ends, [episode.raised_at for episode in anomalies]), 1)
    np.add.at(edges, np.searchsorted(ends, [episode.end for episode in anomalies], side="right"), -1)
    return np.cumsum(edges[:-1]) > 0

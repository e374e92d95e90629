"""Curves to episodes.

An anomaly is opened by persistence, held by hysteresis, joined to its neighbours by a cooldown, and split where
something new happens during it. A trend lasts for as long as the detector's baseline is away from that of training.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import repeat
from typing import NamedTuple

import numpy as np

from monitoring.engine.clock import baseline_period
from monitoring.engine.constants import SPLIT_QUIET
from monitoring.engine.curve import Curve
from monitoring.engine.rules import Rules
from monitoring.engine.times import BEGINNING, HOUR, Floats, Mask, Times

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
    peak_at: int = 0
    # What an anomaly's severity and splits are worked out from, so that it can be continued:
    sustained: float = 0
    excess: float = 0
    news_at: int = 0

    def continued_as(self, later: "DetectedEpisode") -> "DetectedEpisode":
        """`later` was found in a curve whose first window, this episode's last, stood for all of this episode."""
        return later._replace(
            start=self.start,
            raised_at=self.raised_at,
            peak_at=self.peak_at if later.peak_at == self.end else later.peak_at,
            tail=later.tail + (self.tail if later.end - later.tail == self.end else 0),
        )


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


def find_anomalies(curve: Curve, rules: Rules, earlier: DetectedEpisode | None = None) -> list[DetectedEpisode]:
    """With `earlier`, the curve begins with the last window of that anomaly, and the first one found continues it."""
    if earlier:
        curve = replace(
            curve,
            intensity=np.append(earlier.peak, curve.intensity[1:]),
            sustained=np.append(earlier.sustained, curve.sustained[1:]),
        )
    if not (curve.intensity > rules.threshold).any():
        return []
    ends, width, lost = curve.ends, curve.width, curve.silence > rules.gap_time(curve.width)
    first, _ = persistent_runs(curve.intensity, ~lost[:-1], rules)
    raised = ends[first + rules.persistence - 1]
    if earlier:
        first, raised = np.append(0, first), np.append(earlier.news_at, raised)
    if not len(first):
        return []
    _, closes = runs(curve.intensity >= rules.closing_threshold, ~lost[:-1])
    last = closes[np.searchsorted(closes, first)]
    gaps_before = np.searchsorted(np.flatnonzero(lost), first)
    apart = (ends[first[1:]] - width - ends[last[:-1]] > rules.cooldown_time(width)) | (np.diff(gaps_before) > 0)
    first, raised, last = first[np.append(True, apart)], raised[np.append(True, apart)], last[np.append(apart, True)]
    news = News(curve, rules, first, raised, ~lost[:-1])
    first, last = np.union1d(first, news.splits), np.union1d(last, news.splits - 1)

    def over_each(reduction: np.ufunc, values: Floats) -> Floats:
        bounds = np.column_stack([first, last + 1]).ravel()
        return reduction.reduceat(values, bounds[bounds < len(ends)])[::2]

    peaks, sustained = over_each(np.maximum, curve.intensity), over_each(np.maximum, curve.sustained)
    excess, starts = over_each(np.add, curve.excess), ends[first] - width
    if earlier:
        excess[0], starts[0] = excess[0] - curve.excess[0] + earlier.excess, earlier.start
    severities = severity(np.minimum(peaks, np.maximum(sustained, BRIEF_LEVEL)), excess * width / HOUR)
    endings = anomaly_endings(curve, rules, starts + width, last, overtaken=np.isin(last + 1, news.splits))
    peak_by_window = np.repeat(np.append(np.inf, peaks), np.diff(first, prepend=0, append=len(ends)))
    high, at_peak = (np.flatnonzero(curve.intensity >= share * peak_by_window) for share in (TAIL_SHARE, 1))
    tails = ends[last] - ends[high[np.searchsorted(high, last, side="right") - 1]]
    figures = starts, ends.take(first + rules.persistence - 1, mode="clip"), ends[last], peaks, severities
    details = tails, ends[at_peak[np.searchsorted(at_peak, first)]], sustained, excess, news.latest(last)
    columns = *(each.tolist() for each in figures), endings, repeat(EpisodeKind.ANOMALY)
    found = list(map(DetectedEpisode, *columns, *(each.tolist() for each in details)))
    return [earlier.continued_as(found[0]), *found[1:]] if earlier else found


class News:
    """The runs of novelty that would themselves open an episode. One that follows a quiet spell splits its anomaly."""

    def __init__(self, curve: Curve, rules: Rules, opened: Times, raised_at: Times, joined: Mask) -> None:
        self.opened, self.raised_at = opened, raised_at
        self.first, last = persistent_runs(np.minimum(curve.novelty, curve.intensity), joined, rules)
        self.ended_at = np.append(BEGINNING, curve.ends[last])
        quiet = curve.ends[self.first] - self.latest(self.first)
        self.splits = self.first[quiet > max(SPLIT_QUIET, rules.cooldown_time(curve.width))]

    def latest(self, rows: Times) -> Times:
        """When each window's anomaly was raised, or the last run that began before the window ended."""
        raised_at = self.raised_at[np.searchsorted(self.opened, rows, side="right") - 1]
        return np.maximum(raised_at, self.ended_at[np.searchsorted(self.first, rows)])


def anomaly_endings(curve: Curve, rules: Rules, began: Times, last: Times, overtaken: Mask) -> list[Ending]:
    def any_within(times: Times, after: Times, until: Times) -> Mask:
        return np.searchsorted(times, until, side="right") > np.searchsorted(times, after, side="right")

    ended, width = curve.ends[last], curve.width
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


def find_trends(curve: Curve, earlier: DetectedEpisode | None = None) -> list[DetectedEpisode]:
    """No threshold, stop or gap bears on a trend. With `earlier`, the curve follows that trend's last window."""
    ends, sizes = curve.baseline.times, curve.baseline["trend"]
    onsets = curve.baseline["trend_onset"] > 0
    if earlier:
        ends, sizes, onsets = np.append(earlier.end, ends), np.append(earlier.peak, sizes), np.append(False, onsets)
    trends = []
    for first, last in zip(*runs(sizes > 0, ~onsets[1:]), strict=True):
        height = first + sizes[first : last + 1].argmax()
        raised_at, peak_at, end = ends[[first, height, last]].tolist()
        figures = float(sizes[height]), float(severity(sizes[height], np.array(TREND_HOURS)))
        trend = raised_at - curve.width, raised_at, end, *figures, trend_ending(sizes[last + 1 :]), EpisodeKind.TREND
        trends.append(DetectedEpisode(*trend, peak_at=peak_at))
    return [earlier.continued_as(trends[0]), *trends[1:]] if earlier else trends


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

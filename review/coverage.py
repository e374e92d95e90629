"""What a set of labels says about a stretch of time. No database."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from monitoring.engine.episodes import SEVERITY_BANDS, DetectedEpisode, EpisodeKind, severity_band
from monitoring.engine.profile import Departure
from monitoring.engine.times import MINUTE, Span
from monitoring.models import Episode, Monitor
from review.models import Label, Triage, Verdict

ANOMALIES = (EpisodeKind.ANOMALY.value, "")  # a track
SLACK_WINDOWS = 6
LIMIT_SLACK = 30 * MINUTE  # by which a limit episode, which has no windows, may outgrow its labels
WORSE = 2  # times the peak that the reviewer saw


class Opinion(NamedTuple):
    """A part of a label that its reviewer has not labelled again since."""

    start: int
    end: int
    label: Label


class Stretch(NamedTuple):
    """Time over which the same opinions hold: one a reviewer, oldest first."""

    start: int
    end: int
    labels: list[Label]

    @property
    def disputed(self) -> bool:
        return len({label.verdict for label in self.labels}) > 1

    @property
    def verdict(self) -> str:
        return Verdict.UNCLEAR.value if self.disputed else self.labels[0].verdict


Tracks = dict[tuple[str, str], list[Stretch]]


def opinions(labels: Iterable[Label]) -> list[Opinion]:
    """Each reviewer's latest word on each moment of one track, in order of time."""
    timelines: dict[int, list[Opinion]] = defaultdict(list)
    for label in sorted(labels, key=attrgetter("pk")):
        timeline, (start, end) = timelines[label.reviewer_id], label.span
        first = bisect_right(timeline, start, key=attrgetter("end"))
        last = bisect_left(timeline, end, key=attrgetter("start"))
        under = timeline[first:last]
        before = [old._replace(end=start) for old in under[:1] if old.start < start]
        after = [old._replace(start=end) for old in under[-1:] if old.end > end]
        timeline[first:last] = [*before, Opinion(start, end, label), *after]
    everyone = (opinion for timeline in timelines.values() for opinion in timeline)
    return sorted(everyone, key=lambda opinion: (opinion.start, opinion.label.pk))


def stretches(labels: Iterable[Label]) -> list[Stretch]:
    """The labelled time of one track of an asset, in order and without overlaps."""
    waiting = opinions(labels)[::-1]
    edges = sorted({edge for opinion in waiting for edge in (opinion.start, opinion.end)})
    found: list[Stretch] = []
    holding: list[Opinion] = []
    for start, end in pairwise(edges):
        holding = [opinion for opinion in holding if opinion.end > start]
        while waiting and waiting[-1].start == start:
            holding.append(waiting.pop())
        if holding:
            found.append(Stretch(start, end, sorted((opinion.label for opinion in holding), key=attrgetter("pk"))))
    return found


def by_track(labels: Iterable[Label]) -> Tracks:
    grouped = defaultdict(list)
    for label in labels:
        grouped[label.track].append(label)
    return defaultdict(list, {track: stretches(each) for track, each in grouped.items()})


def within(labelled: list[Stretch], span: Span) -> list[Stretch]:
    first = bisect_right(labelled, span.start, key=attrgetter("end"))
    last = bisect_left(labelled, span.end, key=attrgetter("start"))
    return [Stretch(max(start, span.start), min(end, span.end), labels) for start, end, labels in labelled[first:last]]


def verdict(parts: list[Stretch]) -> str:
    """An episode with a confirmed part is a fault, whatever its other parts were."""
    return min((part.verdict for part in parts), key=Verdict.values.index)


def was_seen(part: Stretch) -> bool:
    """Whether anyone judged it as an episode. Who records a missed event has looked at none."""
    return any(label.episode_id for label in part.labels)


def outgrown(parts: list[Stretch], episode: DetectedEpisode, width: int) -> bool:
    """Whether too much of an episode is unlabelled. A confirmed one, or a new normal, may go on for ever."""
    seen = [part for part in parts if was_seen(part)]
    lasting = seen and (seen[-1].verdict == Verdict.CONFIRMED or seen[-1].labels[-1].accepts_new_normal)
    end = parts[-1].end if lasting else episode.end
    labelled = sum(part.end - part.start for part in parts)
    slack = LIMIT_SLACK if episode.kind == EpisodeKind.LIMIT else min(SLACK_WINDOWS * width, 3 * labelled)
    return end - episode.start - labelled > max(labelled / 2, slack)


def worsened(parts: list[Stretch], peak: float, model: int | None) -> bool:
    """Only peaks from one model compare."""
    evidence = [label.evidence for part in parts for label in part.labels]
    seen = [each["peak_intensity"] for each in evidence if each.get("model") == model]
    return verdict(parts) != Verdict.CONFIRMED and bool(seen) and peak > WORSE * max(seen)


def escalated(parts: list[Stretch], alert: Episode) -> bool:
    """An outside alert has no peak. It is worse once its source raises it by a band, or names another signal."""
    seen = [label.evidence for part in parts for label in part.labels]
    higher = SEVERITY_BANDS[severity_band(alert.severity)] > max(each["severity"] for each in seen)
    unseen = set(alert.signals).difference(*(each["signals"] for each in seen))
    return verdict(parts) != Verdict.CONFIRMED and (higher or bool(unseen))


def went_further(parts: list[Stretch], breach: Episode) -> bool:
    """Whether a limit episode is twice as far past its limit as anyone has seen it, whatever their verdict."""
    seen = [Departure(*each) for label in labels_in(parts) for each in label.evidence.get("profile", [])]
    now = Departure(*breach.profile[0])
    sign = 1 if now.upward else -1
    return bool(seen) and all(sign * (now.actual - each.actual) > (WORSE - 1) * each.amount for each in seen)


class Judgement(NamedTuple):
    """What the labels on an episode's time say of it."""

    verdict: str = ""  # empty unless they cover it
    returned: str = ""  # why it needs another look
    wakes_at: datetime | None = None

    @property
    def settled(self) -> bool:
        return bool(self.verdict) and not self.returned


def labels_in(parts: list[Stretch]) -> list[Label]:
    """Oldest first."""
    return sorted({label for part in parts for label in part.labels}, key=attrgetter("pk"))


def date_to_come_back(labels: list[Label]) -> datetime | None:
    """The earliest that anyone asked for. Only a verdict given after a date has arrived answers it."""
    *earlier, latest = labels
    dates = [date for label in earlier if (date := label.come_back_at) and date > latest.created_at]
    return min(filter(None, [*dates, latest.come_back_at]), default=None)


def judge(parts: list[Stretch], episode: DetectedEpisode, raised_by: Monitor | None, now: datetime) -> Judgement:
    if not parts:
        return Judgement()
    model, width = (raised_by.model_id, raised_by.model.layout.width) if raised_by else (None, 0)
    come_back_at = date_to_come_back(labels_in(parts))
    if worsened(parts, episode.peak, model):
        return Judgement(returned=Triage.Returned.WORSENED)
    if come_back_at and come_back_at <= now:
        return Judgement(verdict(parts), Triage.Returned.DUE)
    if not come_back_at and outgrown(parts, episode, width):
        return Judgement(returned=Triage.Returned.GREW if any(map(was_seen, parts)) else "")
    return Judgement(verdict(parts), wakes_at=come_back_at)

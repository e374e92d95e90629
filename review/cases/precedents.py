"""What earlier verdicts on an asset say of an unlabelled episode. They are read afresh, so an undo unteaches."""

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import QuerySet

from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.times import DAY, END, Span, micros, moment
from monitoring.models import Episode
from monitoring.models.prepared import prepared
from review.cases import likeness
from review.cases.likeness import Larger, Shape
from review.models import Label, Verdict

LATEST = 100  # labels of each verdict that are remembered on one asset, so that benign ones crowd out no fault


class Precedent(NamedTuple):
    shape: Shape  # as its reviewer saw it
    track: tuple[str, str]
    lasted: bool  # its episode went on until the baseline took it in, or still does
    new_normal: bool
    case: int
    repaired_at: int  # END if its case is not repaired, or it was confirmed again since

    def bears_on(self, episode: Episode, shape: Shape) -> bool:
        """A trend is also what remains of a lasting anomaly, in which other signals may have deviated too."""
        if self.new_normal and episode.monitor and episode.monitor.model.layout.train_until >= self.shape.span.end:
            return False  # it has been learnt, so this is a further change
        if self.track == episode.track:
            return self.shape.is_like(shape)
        remains = episode.kind == EpisodeKind.TREND and self.lasted and self.shape.span.start < shape.span.start
        return remains and next(iter(shape.departures), None) in self.shape.departures


class Because(StrEnum):
    """Why an episode is in the queue although it is like judged ones."""

    CONFLICT = "conflict"  # they have different verdicts
    REPAIRED = "repaired"
    LARGER = "larger"
    STRONGER = "stronger"
    LONGER = "longer"
    MORE_OFTEN = "more_often"
    LASTING = "lasting"  # a trend, which only an accepted new normal holds back


@dataclass(frozen=True)
class Comparison:
    """Stored with the episode's place in the queue, and put into words by `review.cases.explanation`."""

    verdict: str
    count: int  # of judged episodes like it
    case: int
    because: Because | None = None  # None if it stays within what their reviewers saw
    detail: dict[str, Any] = field(default_factory=dict)


def further_step(shape: Shape, precedents: list[Precedent]) -> Larger | None:
    """What is expected follows a change that lasts. A second step is then no larger than the first, but ends higher."""
    if not shape.departures or not any(each.lasted or each.new_normal for each in precedents):
        return None
    way, departure = next(iter(shape.departures.items()))
    sign = 1 if departure.upward else -1
    known = [each.shape.departures[way] for each in precedents if way in each.shape.departures]
    furthest = max(known, key=lambda each: sign * each.actual, default=None)
    if furthest and sign * (departure.actual - furthest.actual) > (likeness.LARGER - 1) * furthest.amount:
        return Larger(departure, furthest)
    return None


def worse(episode: Episode, shape: Shape, precedents: list[Precedent]) -> tuple[Because | None, dict[str, Any]]:
    seen = [each.shape for each in precedents]
    if larger := likeness.larger(shape, seen) or further_step(shape, precedents):
        return Because.LARGER, larger._asdict()
    same_kind = [each.shape for each in precedents if each.track == episode.track]  # only their peaks compare
    if same_kind and likeness.stronger(shape, same_kind):
        return Because.STRONGER, {"peak": shape.peak, "seen": max(each.peak for each in same_kind)}
    return None, {}


def most_in_a_day(starts: list[int]) -> int:
    return max(bisect_right(starts, start + DAY - 1) - index for index, start in enumerate(starts))


@prepared
def latest_labels(asset: int, verdict: str) -> QuerySet[Label]:
    labels = Label.objects.current().filter(asset=asset, verdict=verdict).select_related("episode__triage__case")
    labels = labels.defer("note", "episode__deviations", "episode__profile", "episode__sparkline")
    return labels.order_by("-end")[:LATEST]


class Precedents:
    def __init__(self, asset: int) -> None:
        self.asset = asset
        self.days: dict[tuple[str, int], list[Shape]] = {}
        self.by_verdict: dict[str, list[Precedent]] = {verdict: [] for verdict in Verdict.values}
        for label in chain(*(latest_labels(asset, verdict) for verdict in Verdict.values)):
            if label.episode:
                row = label.episode.triage
                repair = row.case.repaired_at
                repaired_at = micros(repair) if repair and label.start < repair else END
                shape = Shape.seen_in(label.evidence, label.span)
                precedent = Precedent(
                    shape, label.track, label.episode.lasts, label.accepts_new_normal, row.case_id, repaired_at
                )
                self.by_verdict[Verdict.UNCLEAR if row.disputed else label.verdict].append(precedent)

    def compare(self, episode: Episode, shape: Shape) -> Comparison | None:
        """None if it is like nothing that was called confirmed or benign."""
        confirmed, unclear, benign = (
            [each for each in self.by_verdict[verdict] if each.bears_on(episode, shape)] for verdict in Verdict.values
        )
        if benign and (confirmed or unclear):
            other = Verdict.CONFIRMED if confirmed else Verdict.UNCLEAR
            detail = {"other": other.value, "others": len(confirmed or unclear)}
            return Comparison(Verdict.BENIGN, len(benign), benign[0].case, Because.CONFLICT, detail)
        if confirmed:
            return self.with_faults(episode, shape, confirmed)
        return self.with_benign(episode, shape, benign) if benign else None

    @staticmethod
    def with_faults(episode: Episode, shape: Shape, faults: list[Precedent]) -> Comparison:
        unrepaired = [each for each in faults if shape.span.start < each.repaired_at]
        if not unrepaired:
            return Comparison(Verdict.CONFIRMED, len(faults), faults[0].case, Because.REPAIRED)
        case = max(unrepaired, key=lambda each: each.shape.likeness(shape)).case
        return Comparison(Verdict.CONFIRMED, len(unrepaired), case, *worse(episode, shape, unrepaired))

    def with_benign(self, episode: Episode, shape: Shape, benign: list[Precedent]) -> Comparison:
        seen, case = [each.shape for each in benign], benign[-1].case
        like = Verdict.BENIGN, len(benign), case
        if (excess := worse(episode, shape, benign))[0]:
            return Comparison(*like, *excess)
        if episode.kind == EpisodeKind.LIMIT or any(each.new_normal for each in benign):
            return Comparison(*like)
        if episode.kind == EpisodeKind.TREND:
            return Comparison(*like, Because.LASTING)
        if likeness.longer(shape, seen, width_of(episode)):
            return Comparison(*like, Because.LONGER, {"length": shape.length, "seen": max(s.length for s in seen)})
        end = shape.span.end
        two_days = chain(self.of_day(episode.kind, end // DAY - 1), self.of_day(episode.kind, end // DAY))
        in_a_day = sum(each.is_like(shape) for each in two_days if end - DAY < each.span.end <= end)
        if likeness.more_often(in_a_day, most := most_in_a_day(sorted(each.span.start for each in seen))):
            return Comparison(*like, Because.MORE_OFTEN, {"count": in_a_day, "seen": most})
        return Comparison(*like)

    def of_day(self, kind: str, day: int) -> list[Shape]:
        """The episodes that ended on it, read once for a whole batch."""
        if (kind, day) not in self.days:
            ends = moment(day * DAY), moment((day + 1) * DAY - 1)
            rows = Episode.objects.filter(asset=self.asset, withdrawn=False, kind=kind, end__range=ends)
            self.days[kind, day] = [
                Shape.of(Span(micros(start), micros(end)), peak, profile)
                for start, end, peak, profile in rows.values_list("start", "end", "peak_intensity", "profile")
            ]
        return self.days[kind, day]


def width_of(episode: Episode) -> int:
    return episode.monitor.model.layout.width if episode.monitor else 0


def shape_of(episode: Episode) -> Shape:
    return Shape.of(episode.span, episode.peak_intensity, episode.profile)

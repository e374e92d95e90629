"""The open episodes that those of a batch may be folded with. They are read once for the whole batch."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery

from monitoring.engine.times import MINUTE, Span, moment, united
from monitoring.models import Episode
from review.cases.likeness import Shape
from review.cases.precedents import shape_of, width_of
from review.models import Case, Triage

MOST_OPEN = 250  # members of one case, all of which its page shows and its verdict answers
FOLDABLE = Q(state=Triage.State.OPEN, spot_check=False, taken_out=False, returned="")
TOGETHER, TOGETHER_WINDOWS = 15 * MINUTE, 3  # episodes on several assets are simultaneous within the longer of these


class OpenEpisode(NamedTuple):
    """An open episode that others may be folded with."""

    row: Triage
    episode: Episode
    shape: Shape


class Listed(NamedTuple):
    """As much of one as it takes to tell whether it is worth reading."""

    start: datetime
    pk: int
    case: int
    top_signal: str
    rank: float
    severity: float


def members(rows: QuerySet[Triage]) -> list[OpenEpisode]:
    of_episode = ("asset", "kind", "source", "ending", "start", "end", "peak_intensity", "profile")
    rows = rows.select_related("episode").only("case", "severity", *(f"episode__{name}" for name in of_episode))
    return [OpenEpisode(row, row.episode, shape_of(row.episode)) for row in rows]


def around(episode: Episode) -> Span:
    """When an episode on another asset must start to count as simultaneous."""
    reach = max(TOGETHER, TOGETHER_WINDOWS * width_of(episode))
    return Span(episode.span.start - reach, episode.span.start + reach)


def signals_of(episodes: Iterable[Episode]) -> set[str]:
    return {signal for episode in episodes for signal, *_ in episode.profile}


class Neighbours:
    def __init__(self, batch: Sequence[Episode], stored: Collection[Triage]) -> None:
        """`stored` holds the batch's rows as they were."""
        self.batch, self.stored = batch, stored
        self.keys = {row.pk for row in stored}
        self.read: dict[int, OpenEpisode] = {}

    @cached_property
    def foldable(self) -> QuerySet[Triage]:
        return Triage.objects.filter(FOLDABLE).exclude(pk__in=self.keys)

    @cached_property
    def leads(self) -> dict[int, int | None]:
        """The highest-ranking one of each case that the batch's episodes were in."""
        first = self.foldable.filter(case=OuterRef("pk")).order_by("-rank").values("pk")[:1]
        return dict(Case.objects.filter(pk__in={row.case_id for row in self.stored}).values_list("pk", Subquery(first)))

    @cached_property
    def near(self) -> list[Listed]:
        """In order of time."""
        rows = Triage.objects.filter(FOLDABLE, top_signal__in=signals_of(self.batch)).values_list(*Listed._fields)
        ranges = (list(map(moment, span)) for span in united(map(around, self.batch)))
        found = (Listed._make(row) for times in ranges for row in rows.filter(start__range=times))
        return sorted(each for each in found if each.pk not in self.keys)

    def simultaneous(self, episode: Episode) -> list[int]:
        """Of each case, the most severe one that one of the episode's signals leads."""
        (first, last), signals, start = map(moment, around(episode)), signals_of([episode]), attrgetter("start")
        near = self.near[bisect_left(self.near, first, key=start) : bisect_right(self.near, last, key=start)]
        ranked = sorted((each for each in near if each.top_signal in signals), key=attrgetter("rank"), reverse=True)
        return list({each.case: each.pk for each in sorted(ranked[:MOST_OPEN], key=attrgetter("severity"))}.values())

    def of(self, episode: Episode, case: int | None) -> list[OpenEpisode]:
        """In its present case, and at the same time on any asset."""
        keys = [lead] if case and (lead := self.leads[case]) else []
        keys += self.simultaneous(episode) if episode.profile else []
        if unread := set(keys) - self.read.keys():
            self.read |= {member.row.pk: member for member in members(Triage.objects.filter(pk__in=unread))}
        return [self.read[key] for key in keys]

"""One period in brief, for a handover or a weekly report."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from monitoring.engine.episodes import Ending
from monitoring.health import problems
from monitoring.models import Asset, Episode, Group
from review import follow_up, triage
from review.models import Label, Shelf, Triage, Verdict
from review.ongoing import episodes_on

LISTED = 15  # of each kind; the rest are counted


class RaisedRow(NamedTuple):
    severity: float
    episode: int
    case: int
    state: str


@dataclass(frozen=True)
class Listing:
    """The first few of many."""

    rows: list
    count: int

    @property
    def more(self) -> int:
        return self.count - len(self.rows)


@dataclass(frozen=True)
class Spared:
    """Episodes of the period that needed no review of their own."""

    repeats: int
    tracked: int
    folded: int  # answered, or to be answered, by the verdict on another

    @property
    def total(self) -> int:
        return self.repeats + self.tracked + self.folded


class Summary:
    """What is new and what was decided belong to the period. What goes on and what is unwatched are as of now."""

    def __init__(self, start: datetime, end: datetime, group: Group | None = None) -> None:
        triage.wake()
        self.start, self.end, self.group = start, end, group
        self.assets = (group.assets if group else Asset.objects).filter(retired_at=None)

    @property
    def episodes(self) -> QuerySet[Episode]:
        """Those raised in the period. Their starts would not do, since a trend is dated back by days."""
        reaching = Episode.objects.filter(asset__in=self.assets, end__gt=self.start, start__lte=self.end)
        return reaching.filter(raised_at__gt=self.start, raised_at__lte=self.end, withdrawn=False)

    @cached_property
    def raised(self) -> list[RaisedRow]:
        """The most severe first."""
        rows = self.episodes.values_list("severity", "pk", "triage__case", "triage__state")
        return sorted((row for row in map(RaisedRow._make, rows) if row.state != Triage.State.MUTED), reverse=True)

    @cached_property
    def new(self) -> Listing:
        """The worst episode of each case that came to the queue, with the number of its other episodes."""
        cases = defaultdict(list)
        for row in self.raised:
            if row.state not in Triage.HELD_BACK:
                cases[row.case].append(row.episode)
        others = {worst: len(rest) for worst, *rest in list(cases.values())[:LISTED]}
        episodes = Episode.objects.select_related("asset", "triage").in_bulk(others)
        return Listing([(episodes[pk], count) for pk, count in others.items()], len(cases))

    @cached_property
    def ongoing(self) -> Listing:
        episodes = episodes_on(self.assets.exclude(fed_at=None)).filter(muted="")
        episodes = episodes.exclude(triage__state=Triage.State.REPEAT)
        episodes = episodes.select_related("asset__monitor__model", "triage").order_by("-triage__rank")
        rows = [episode for episode in episodes if episode.signal_state == Ending.ONGOING]
        return Listing(rows[:LISTED], len(rows))

    @cached_property
    def open_faults(self) -> Listing:
        cases = follow_up.open_faults(self.assets).select_related("owner")
        return Listing(follow_up.described(list(cases[:LISTED])), cases.count())

    @cached_property
    def unwatched(self) -> Listing:
        """Each asset that is not watched, or not wholly, with the gravest reason."""
        reasons = dict.fromkeys(self.assets.filter(monitor=None), "It is not trained yet.")
        for shelf in Shelf.objects.active().filter(asset__in=self.assets).select_related("asset"):
            reasons[shelf.asset] = f"{shelf} is shelved: {shelf.reason}"
        gravest = {problem.asset: problem.message for problem in reversed(problems.of(self.assets))}
        rows = [*reversed(gravest.items()), *(each for each in reasons.items() if each[0] not in gravest)]
        return Listing(rows[:LISTED], len(rows))

    @property
    def labels(self) -> QuerySet[Label]:
        watched = Exists(self.assets.filter(pk=OuterRef("asset")))  # put this way, the search starts from the dates
        return Label.objects.current().filter(watched, created_at__range=(self.start, self.end))

    @cached_property
    def verdicts(self) -> Counter[str]:
        """Counted in steps: one verdict on a case is one, however many episodes it labels."""
        return Counter(dict(self.labels.values_list("verdict").annotate(Count("action", distinct=True)).order_by()))

    @property
    def verdict_count(self) -> int:
        return self.verdicts.total()

    @cached_property
    def confirmed(self) -> Listing:
        labels = self.labels.filter(verdict=Verdict.CONFIRMED)
        firsts = labels.values("action").annotate(last=Max("pk")).order_by().values("last")
        rows = Label.objects.filter(pk__in=firsts).select_related("asset", "reviewer", "episode").order_by("-pk")
        return Listing(list(rows[:LISTED]), self.verdicts[Verdict.CONFIRMED])

    @cached_property
    def repaired(self) -> Listing:
        cases = follow_up.repaired_faults(self.assets).filter(repaired_at__range=(self.start, self.end))
        return Listing(follow_up.described(list(cases.select_related("owner")[:LISTED])), cases.count())

    @cached_property
    def spared(self) -> Spared:
        states = Counter(row.state for row in self.raised)
        repeats, tracked = (states[state] for state in Triage.HELD_BACK)
        waiting = [row.case for row in self.raised if row.state == Triage.State.OPEN]
        given = Label.objects.current().filter(episode__in=self.episodes).order_by("pk")
        steps = list(dict(given.values_list("episode", "action")).values())  # the latest on each episode
        return Spared(repeats, tracked, len(waiting) - len(set(waiting)) + len(steps) - len(set(steps)))

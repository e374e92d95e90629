"""Sorting an asset's unlabelled episodes into cases, and holding back those that verdicts already answer."""

from dataclasses import asdict
from functools import cached_property

from django.db.models import Q

from monitoring.engine.clock import baseline_period
from monitoring.engine.constants import BASELINE_PERIODS
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.models import Episode
from monitoring.models.episodes import LASTING
from review.cases import likeness
from review.cases.likeness import Shape
from review.cases.neighbours import MOST_OPEN, Neighbours, OpenEpisode, members
from review.cases.precedents import Comparison, Precedents, shape_of, width_of
from review.models import Case, CasePolicy, Triage, Verdict

CANDIDATES = 60  # open episodes of its own asset that a new one is compared with
FIRST_SPOT_CHECK, SPOT_CHECK_EVERY = 10, 30  # of a case's repeats


def most_severe_by_case(found: list[OpenEpisode]) -> dict[int, OpenEpisode]:
    return {member.row.case_id: member for member in sorted(found, key=lambda member: member.row.severity)}


def case_compared(row: Triage) -> int | None:
    return row.comparison["case"] if row.comparison else None


def remains_of(trend: Episode, left: Shape, anomaly: Episode, seen: Shape, width: int) -> bool:
    """Whether the trend is what the baseline took in of a lasting anomaly: the same fault, and no worse."""
    if (trend.kind, anomaly.kind, trend.asset_id) != (EpisodeKind.TREND, EpisodeKind.ANOMALY, anomaly.asset_id):
        return False
    follows = seen.span.start < left.span.start <= seen.span.end + BASELINE_PERIODS * baseline_period(width)
    same_signal = next(iter(left.departures), None) in seen.departures
    return anomaly.ending in LASTING and follows and same_signal and not likeness.larger(left, [seen])


def fits(episode: Episode, shape: Shape, other: OpenEpisode, width: int) -> bool:
    """An upset reaches the assets' workers one by one, so its lengths are not compared while it goes on."""
    if episode.kind != other.episode.kind:
        pair = (episode, shape), (other.episode, other.shape)
        return remains_of(*pair[0], *pair[1], width) or remains_of(*pair[1], *pair[0], width)
    if not likeness.interchangeable(shape, other.shape):
        return False
    if Ending.ONGOING in (episode.ending, other.episode.ending) and episode.asset_id != other.episode.asset_id:
        return True
    return not likeness.longer(shape, [other.shape], width) and not likeness.longer(other.shape, [shape], width)


class Sorter:
    """Sorts one batch of an asset's episodes, in order of time. Their rows are saved afterwards."""

    def __init__(self, asset: int, policy: CasePolicy, neighbours: Neighbours) -> None:
        self.asset, self.policy, self.neighbours = asset, policy, neighbours
        self.sorted: list[OpenEpisode] = []
        self.repeats: dict[int, int] = {}  # by case
        self.sizes: dict[int, int] = {}  # open members, by case

    @cached_property
    def precedents(self) -> Precedents:
        return Precedents(self.asset)

    @cached_property
    def stored(self) -> list[OpenEpisode]:
        return members(self.neighbours.foldable.filter(asset=self.asset).order_by("-start")[:CANDIDATES])

    def sort(self, row: Triage, episode: Episode, before: Triage | None) -> None:
        """For a row that is open and has no label. It may become a repeat or tracked, and gets its case."""
        shape = shape_of(episode)
        comparison = self.precedents.compare(episode, shape)
        row.comparison = comparison and asdict(comparison)
        if row.taken_out:
            return
        answered = self.policy.hold_back and comparison and not comparison.because
        answered = answered and episode.kind != EpisodeKind.LIMIT  # each breach is for a person to see
        if comparison and answered and comparison.verdict == Verdict.CONFIRMED:
            row.case_id, row.state = comparison.case, Triage.State.TRACKED
        elif comparison and answered:
            self.hold_back(row, comparison, before)
        elif comparison and comparison.verdict == Verdict.CONFIRMED and self.with_room([comparison.case]):
            row.case_id = comparison.case  # which it reopens, if it follows the repair
        else:
            self.fold(episode, row, shape, before)

    def hold_back(self, row: Triage, comparison: Comparison, before: Triage | None) -> None:
        row.case_id = case = comparison.case
        if before and (before.state == Triage.State.REPEAT or before.spot_check):
            row.spot_check = before.spot_check
        else:
            if case not in self.repeats:
                counted = Q(state=Triage.State.REPEAT) | Q(spot_check=True)
                self.repeats[case] = Triage.objects.filter(counted, case=case).count()
            self.repeats[case] += 1
            row.spot_check = self.repeats[case] % SPOT_CHECK_EVERY == FIRST_SPOT_CHECK
        if not row.spot_check:
            row.state = Triage.State.REPEAT

    def fold(self, episode: Episode, row: Triage, shape: Shape, before: Triage | None) -> None:
        """Into the case of an open episode that one verdict would answer too, or else into one of its own.

        It stays where it is if it can, and otherwise takes the oldest, so that cases which began apart come together.
        """
        width = width_of(episode)
        present = before.case_id if before else None
        others = most_severe_by_case(self.candidates(episode, present))
        fitting = [case for case, other in others.items() if fits(episode, shape, other, width)]
        if case := self.with_room(sorted(fitting, key=lambda case: (case != present, case))):
            row.case_id = case
        elif not before or present in others or present in (case_compared(before), case_compared(row)):
            row.case = Case.objects.create()
        self.sizes.setdefault(row.case_id, 1)
        self.sorted.append(OpenEpisode(row, episode, shape))

    def candidates(self, episode: Episode, present: int | None) -> list[OpenEpisode]:
        """Open episodes on its own asset, in its present case, and at the same time on other assets."""
        return [*self.sorted[-CANDIDATES:], *self.stored, *self.neighbours.of(episode, present)]

    def with_room(self, cases: list[int]) -> int | None:
        """The first of them that has room for one more open member."""
        for case in cases:
            if case not in self.sizes:
                waiting = Triage.objects.filter(case=case, state=Triage.State.OPEN)
                self.sizes[case] = waiting.exclude(pk__in=self.neighbours.keys).count()
            if self.sizes[case] < MOST_OPEN:
                self.sizes[case] += 1
                return case
        return None

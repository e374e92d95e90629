"""Keeping each episode's place in the queue equal to what labels, cases, shelves and the clock give."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q, prefetch_related_objects
from django.dispatch import receiver
from django.utils import timezone

from monitoring import assets, turns
from monitoring.engine.episodes import EpisodeKind
from monitoring.hooks import criticality_changed, episodes_changed, retirement_changed
from monitoring.models import Asset, AuditEntry, Episode
from monitoring.models.base import Author, Person
from review import coverage, search
from review.cases.likeness import Shape
from review.cases.neighbours import Neighbours
from review.cases.precedents import shape_of
from review.cases.rollup import choose_leads, roll_up
from review.cases.sorting import Sorter
from review.models import RANK_POINTS, Case, CasePolicy, Label, Shelf, Triage, Verdict
from review.overlaps import Occupied

BATCH = 500
RECONSIDERED = 300  # of the latest open episodes, after a verdict. Older ones simply stay open
IF_INTERRUPTED = timedelta(minutes=1)  # after which `wake_all` does the turns that a stopped process left undone
BY_THE_CLOCK = Triage.State.SHELVED, Triage.State.REVIEWED
DERIVED = [
    *("state", "verdict", "disputed", "returned", "queued_at", "first_reviewed_at", "wakes_at"),
    *("start", "severity", "rank", "top_signal", "words", "case", "comparison", "spot_check"),
]


def take_labels(row: Triage, episode: Episode, parts: list[coverage.Stretch], now: datetime) -> None:
    labels = coverage.labels_in(parts)
    row.words += "".join(f"\n{label.reason}\n{label.note}\n{label.work_order}" for label in labels).casefold()
    row.disputed = any(part.disputed for part in parts)
    row.verdict, row.returned, row.wakes_at = coverage.judge(parts, episode.detected, episode.monitor, now)
    if episode.kind == EpisodeKind.OUTSIDE and coverage.escalated(parts, episode):
        row.verdict, row.returned, row.wakes_at = "", Triage.Returned.WORSENED, None
    if episode.kind == EpisodeKind.LIMIT and coverage.went_further(parts, episode):
        still_a_fault = row.verdict if row.verdict == Verdict.CONFIRMED else ""
        row.verdict, row.returned, row.wakes_at = still_a_fault, Triage.Returned.WORSENED, None
    if row.verdict or row.returned:
        row.first_reviewed_at = min(row.first_reviewed_at or now, labels[0].created_at)


def place(row: Triage, episode: Episode, shelves: list[Shelf]) -> None:
    expiries = [shelf.until for shelf in shelves if shelf.holds(episode)]
    if episode.withdrawn:
        row.state = Triage.State.WITHDRAWN
    elif row.verdict and not row.returned:
        row.state = Triage.State.REVIEWED
    elif episode.muted:
        row.state = Triage.State.MUTED
    elif expiries:
        row.state, row.wakes_at = Triage.State.SHELVED, max(expiries)
    else:
        row.state = Triage.State.OPEN


def row_for(
    episode: Episode, before: Triage | None, parts: list[coverage.Stretch], shelves: list[Shelf], now: datetime
) -> Triage:
    row = Triage(episode_id=episode.pk, asset_id=episode.asset_id, start=episode.start, severity=episode.severity)
    row.top_signal = next(iter(episode.top_signals), "")
    row.words = "\n".join(filter(None, [*episode.top_signals, episode.source, episode.note])).casefold()
    if before:
        row.case_id, row.taken_out = before.case_id, before.taken_out
    if parts:
        if before:
            row.first_reviewed_at, row.spot_check = before.first_reviewed_at, before.spot_check
        take_labels(row, episode, parts, now)
    place(row, episode, shelves)
    return row


def first_case(parts: list[coverage.Stretch]) -> int:
    """An episode that is found under a label belongs to the case in which that was given."""
    labelled = Triage.objects.filter(pk__in=[label.episode_id for label in coverage.labels_in(parts)])
    return labelled.values_list("case", flat=True).first() or Case.objects.create().pk


def lock_assets(asset_ids: Collection[int]) -> None:
    """As `assets.lock` does, in one order for all, so that none deadlock."""
    list(Asset.objects.select_for_update(no_key=True).filter(pk__in=asset_ids).order_by("pk").values_list("pk"))


def refresh_batch(episodes: Sequence[Episode], policy: CasePolicy, news: bool) -> None:
    now, asset_ids = timezone.now(), {episode.asset_id for episode in episodes}
    shelves = list(Shelf.objects.active().filter(asset__in=asset_ids))
    criticalities = dict(Asset.objects.filter(pk__in=asset_ids).values_list("pk", "criticality"))
    labels = defaultdict(list)
    for label in Occupied(episodes).among(Label.objects.given()):
        labels[label.asset_id].append(label)
    labelled = {asset: coverage.by_track(labels[asset]) for asset in asset_ids}
    prefetch_related_objects(list(episodes), "monitor__model")
    stored = Triage.objects.in_bulk([episode.pk for episode in episodes])
    neighbours = Neighbours(episodes, stored.values())
    rows, sorters = [], {asset: Sorter(asset, policy, neighbours) for asset in asset_ids}
    for episode in episodes:
        before = stored.get(episode.pk)
        parts = coverage.within(labelled[episode.asset_id][episode.track], episode.span)
        row = row_for(episode, before, parts, shelves, now)
        row.rank = row.severity + RANK_POINTS[criticalities[episode.asset_id]]
        if row.state == Triage.State.OPEN and not row.first_reviewed_at:
            sorters[episode.asset_id].sort(row, episode, before)
        if row.case_id is None:
            row.case_id = first_case(parts)
        if before and not (news and row.state == Triage.State.OPEN != before.state):
            row.queued_at = before.queued_at
        rows.append(row)
    Triage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["episode"], update_fields=DERIVED)
    search.note_words(row for row in rows if row.pk not in stored or row.words != stored[row.pk].words)
    cases = {row.case_id for row in (*rows, *stored.values())}
    roll_up(cases)
    if left := cases - {row.case_id for row in rows}:
        Case.objects.filter(pk__in=left, members=None, notes=None).delete()


def refresh(episodes: Sequence[Episode], news: bool = True) -> None:
    """Call it with their assets locked. An episode that a person puts back in the queue is not `news`."""
    if episodes := sorted(episodes, key=lambda episode: episode.start):
        policy = CasePolicy.locked()
        for first in range(0, len(episodes), BATCH):
            refresh_batch(episodes[first : first + BATCH], policy, news)


def refresh_in_turns(asset: Asset, keys: Sequence[int], news: bool = False) -> None:
    """For any number of an asset's episodes, in order of time."""
    for part in turns.of(keys, turns.EPISODES):
        with transaction.atomic():
            assets.lock(asset)
            refresh(list(Episode.objects.filter(pk__in=part)), news)


def refresh_by_asset(episodes: Iterable[tuple[int, int]], news: bool = False) -> None:
    """In turns. Each is given as its asset's key and its own, in order of time."""
    by_asset = defaultdict(list)
    for asset_id, pk in episodes:
        by_asset[asset_id].append(pk)
    for asset_id, keys in by_asset.items():
        refresh_in_turns(Asset(pk=asset_id), keys, news)


def refresh_states(asset: Asset, *states: str) -> None:
    rows = Triage.objects.filter(asset=asset, state__in=states).order_by("start")
    refresh_in_turns(asset, list(rows.values_list("pk", flat=True)))


def reconsider(asset_ids: Collection[int], taught: Sequence[Label] | None = None, repeats_too: bool = True) -> None:
    """What the verdicts on these locked assets teach has changed: by these labels, or in any way.

    If that affects many episodes, they follow in turns just after the commit.
    """
    own = Triage.objects.filter(asset__in=asset_ids)
    latest = own.filter(state=Triage.State.OPEN).order_by("-start").values("pk")[:RECONSIDERED]
    unlabelled = Triage.objects.filter(pk__in=latest, first_reviewed_at=None)
    held = own.filter(state__in=Triage.HELD_BACK if repeats_too else [Triage.State.TRACKED])
    like = [Shape.seen_in(label.evidence, label.span) for label in taught or []]
    if taught is not None:
        cases = Triage.objects.filter(pk__in=[label.episode_id for label in taught[:BATCH]]).values("case")
        names = {signal for shape in like for signal, *_ in shape.departures}
        unlabelled = unlabelled.filter(top_signal__in=names)
        held = held.filter(Q(top_signal__in=names) | Q(case__in=cases))
    if len(at_once := list(held.order_by("-start").values_list("pk", flat=True)[:RECONSIDERED])) == RECONSIDERED:
        held.update(wakes_at=timezone.now())  # too many for one transaction, so the others are left to `wake`
    found = Episode.objects.filter(pk__in=[*unlabelled.values_list("pk", flat=True), *at_once])
    affected = [
        (episode.asset_id, episode.pk)
        for episode in found.only("asset", "start", "end", "kind", "peak_intensity", "profile").order_by("start")
        if taught is None or episode.kind == EpisodeKind.TREND or any(map(shape_of(episode).is_like, like))
    ]
    keys = [pk for _, pk in affected]
    if len(keys) <= turns.EPISODES:
        refresh(list(Episode.objects.filter(pk__in=keys)), news=False)
    else:
        Triage.objects.filter(pk__in=keys).update(wakes_at=timezone.now() + IF_INTERRUPTED)
        transaction.on_commit(partial(refresh_by_asset, affected))


def reconsider_in_turns(asset: Asset) -> None:
    unlabelled = Triage.objects.filter(asset=asset, state=Triage.State.OPEN, first_reviewed_at=None)
    latest = list(unlabelled.order_by("-start").values_list("pk", flat=True)[:RECONSIDERED])
    refresh_states(asset, *Triage.HELD_BACK)
    refresh_in_turns(asset, latest[::-1])


@receiver(retirement_changed)
def choose_leads_again(asset: Asset, **kwargs: Any) -> None:
    cases = Triage.objects.filter(asset=asset, state=Triage.State.OPEN).values_list("case", flat=True).distinct()
    for part in turns.of(list(cases), turns.ROWS):
        with transaction.atomic():
            CasePolicy.locked()
            choose_leads(part)


@receiver(criticality_changed)
def rank_again(asset: Asset, **kwargs: Any) -> None:
    for part in turns.of(list(Triage.objects.filter(asset=asset).values_list("pk", flat=True)), turns.ROWS):
        with transaction.atomic():
            points = RANK_POINTS[assets.lock(asset).criticality]
            Triage.objects.filter(pk__in=part).update(rank=F("severity") + points)
    choose_leads_again(asset)


@receiver(episodes_changed)
def follow_the_worker(asset: Asset, episodes: list[Episode], **kwargs: Any) -> None:
    assets.lock(asset)
    refresh(episodes)


def wake(states: Sequence[str] = BY_THE_CLOCK, most: int | None = RECONSIDERED) -> None:
    """Bring back what was shelved or put off until now. Whatever reads the queue calls this first."""
    due = Triage.objects.filter(state__in=states, wakes_at__lte=timezone.now())
    refresh_by_asset(due.order_by("start").values_list("asset", "pk")[:most], news=True)


def wake_all() -> None:
    """Also what was too much for a request."""
    wake(Triage.State.values, most=None)


@transaction.atomic
def assign(episodes: Sequence[int], assignee: Author, author: Author) -> None:
    Triage.objects.filter(pk__in=episodes).update(assignee=assignee)
    for pk in episodes:
        AuditEntry.record(author, "assigned", Episode(pk=pk), f"to {assignee or 'nobody'}")


def release(person: Person, author: Author) -> None:
    """Take back what is assigned to someone who can no longer review."""
    if count := Triage.objects.filter(assignee=person).update(assignee=None):
        AuditEntry.record(author, "unassigned episodes", person, f"{count:,} in all")


@transaction.atomic
def take_out(episode: Episode, author: Author) -> None:
    """Out of its case and into the queue, to be judged on its own."""
    assets.lock(episode.asset)
    CasePolicy.locked()
    row = Triage.objects.get(pk=episode.pk)
    if not row.taken_out and not row.verdict:
        Triage.objects.filter(pk=row.pk).update(taken_out=True, case=Case.objects.create())
        refresh([Episode.objects.get(pk=episode.pk)], news=False)
        roll_up([row.case_id])
        AuditEntry.record(author, "took an episode out of its case", episode, str(row.case))


def set_holding_back(hold_back: bool, author: Author) -> None:
    with transaction.atomic():
        if CasePolicy.locked().hold_back != hold_back:
            CasePolicy.objects.update(hold_back=hold_back)
            AuditEntry.record(author, "changed holding back", "all assets", "on" if hold_back else "off")
    for asset in Asset.objects.filter(pk__in=Label.objects.values("asset")):
        reconsider_in_turns(asset)

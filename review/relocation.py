"""Labels follow their readings. One whose readings are withdrawn is set aside, until a file brings them back.

No row changes. A label ends as an undo ends it, by a row that gives the reason, and goes on in a copy.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from monitoring import turns
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.times import Span, moment
from monitoring.garbage import full_collections_postponed
from monitoring.hooks import readings_arriving, readings_leaving
from monitoring.models import Asset, Episode
from monitoring.models.base import from_json
from monitoring.storage.traces import Arrival, Trace
from monitoring.storage.withdrawals import Loss, Removal
from review import labels, triage
from review.models import Label
from review.overlaps import Occupied

MOVED = "Moved with its readings"
SET_ASIDE = "Its readings were withdrawn"
DIVIDED = "Divided by a correction of readings"
RESTATED = "Restated after a correction of readings"


def leading_signal(label: Label) -> str | None:
    return next((deviation["signal"] for deviation in label.evidence.get("deviations", [])), None)


class Move:
    """The rows that one correction adds. Nothing is stored until `finish`, and the queue then follows once."""

    def __init__(self) -> None:
        self.stages: list[list[Label]] = [[]]  # a row can refer only to those of earlier stages

    def end(self, label: Label, reason: str, **fields: Any) -> None:
        self.stages[-1].append(labels.undoing(label, reason=reason, **fields))

    def carry(self, label: Label, span: Span) -> Label:
        """The same verdict, by the same reviewer and of the same date, on this span."""
        fields = {field.attname: getattr(label, field.attname) for field in Label._meta.concrete_fields}
        fields |= {"id": None, "start": moment(span.start), "end": moment(span.end)}
        self.stages[-1].append(copy := Label(**fields | {"follows_id": label.pk, "moved_at": timezone.now()}))
        return copy

    def follow(self, label: Label, loss: Loss, removal: Removal) -> list[Label]:
        """Returns the parts of the label that stay where they are."""
        (start, stop), lost, shift = label.span, loss.span, removal.shift
        rest = Span(start, lost.start), Span(lost.end, stop)
        staying = [self.carry(label, span) for span in rest if span.start < span.end]
        if shift:
            self.end(label, MOVED)
            self.carry(label, Span(lost.start + shift, lost.end + shift))
            return staying
        if staying:
            self.end(label, DIVIDED)
            label = self.carry(label, lost)
            self.stages.append([])
        self.end(label, SET_ASIDE, withdrawal=removal.record, evidence={"traces": list(map(asdict, loss.traces))})
        return staying

    @full_collections_postponed()
    def finish(self) -> None:
        """Many labels would hold the lock for too long, so their queue follows just after the correction."""
        taken_back = [label for stage in self.stages for label in labels.store(stage)]
        if len(stored := list(chain(*self.stages))) > turns.EPISODES:
            transaction.on_commit(partial(update_queue_in_turns, stored))
        elif stored:
            labels.update_queue(stored, taken_back)


def update_queue_in_turns(stored: list[Label]) -> None:
    asset, touched = stored[0].asset, Occupied(stored).among(Episode.objects.only("start"))
    triage.refresh_in_turns(asset, [episode.pk for episode in sorted(touched, key=attrgetter("start"))])
    triage.reconsider_in_turns(asset)


@receiver(readings_leaving)
def leave_with_readings(asset: Asset, removal: Removal, **_: Any) -> Callable[[], None]:
    # Another system's alert keeps its own time, so its labels stay too.
    given = Label.objects.given().filter(asset=asset).exclude(kind=EpisodeKind.OUTSIDE)
    losses: dict[int, Loss | None] = {}

    def plan() -> Move:
        move, copies, in_order = Move(), list[Label](), list(given.order_by("pk"))
        for label in sorted(in_order, key=attrgetter("start")):  # to load each chunk once
            if label.pk not in losses:
                seen_at = label.moved_at or label.created_at
                losses[label.pk] = removal.loss_in(label.span, leading_signal(label), seen_at)
        for label in in_order:
            if loss := losses[label.pk]:
                copies += move.follow(label, loss, removal)
            elif any(overrules(copy, label) for copy in copies):
                move.end(label, RESTATED)
                copies.append(move.carry(label, label.span))
        return move

    rows, planned = asset.labels.count(), plan()

    def commit() -> None:
        judged_meanwhile = asset.labels.count() != rows  # an undo adds a row too
        (plan() if judged_meanwhile else planned).finish()

    return commit


def overrules(copy: Label, label: Label) -> bool:
    """A reviewer's newest row counts, so the copy of an old label would hide their later one."""
    return copy.reviewer_id == label.reviewer_id and copy.start < label.end and label.start < copy.end


@receiver(readings_arriving)
def return_with_readings(asset: Asset, arrival: Arrival, **_: Any) -> Callable[[], None]:
    waiting = Label.objects.set_aside().filter(asset=asset).select_related("undone_by")
    places: dict[int, Span | None] = {}

    def search() -> None:
        new = [label for label in waiting.all() if label.pk not in places]
        traces = {label: [from_json(Trace, each) for each in label.undone_by.evidence["traces"]] for label in new}
        for label in sorted(new, key=lambda label: [trace.signal for trace in traces[label]]):  # to load each seldom
            places[label.pk] = arrival.find(label.span, traces[label], label.undone_by.withdrawal_id)

    def commit() -> None:
        search()  # for those set aside since, as when this file replaces theirs
        move = Move()
        for label in list(waiting.order_by("pk")):
            if place := places[label.pk]:
                move.carry(label, place)
        move.finish()

    search()
    return commit

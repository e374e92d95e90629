"""Labels follow their readings. One whose readings are withdrawn is set aside, until a file brings them back.

No row changes. A label ends as an undo ends it, by a row that gives the reason, and goes on in a copy.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from monitoring import turns
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.times import Span, moment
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
    """The rows that one correction adds. The queue follows once, when all are stored."""

    def __init__(self) -> None:
        self.unsaved: list[Label] = []
        self.stored: list[Label] = []
        self.taken_back: list[Label] = []

    def store(self) -> None:
        self.taken_back += labels.store(self.unsaved)
        self.stored, self.unsaved = self.stored + self.unsaved, []

    def end(self, label: Label, reason: str, **fields: Any) -> None:
        self.unsaved.append(labels.undoing(label, reason=reason, **fields))

    def carry(self, label: Label, span: Span) -> Label:
        """The same verdict, by the same reviewer and of the same date, on this span."""
        fields = {field.attname: getattr(label, field.attname) for field in Label._meta.concrete_fields}
        fields |= {"id": None, "start": moment(span.start), "end": moment(span.end)}
        self.unsaved.append(copy := Label(**fields | {"follows_id": label.pk, "moved_at": timezone.now()}))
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
            self.store()  # so that the next row can refer to it
        self.end(label, SET_ASIDE, withdrawal=removal.record, evidence={"traces": list(map(asdict, loss.traces))})
        return staying

    def finish(self) -> None:
        """Many labels would hold the lock for too long, so their queue follows just after the correction."""
        self.store()
        if len(self.stored) > turns.EPISODES:
            transaction.on_commit(self.update_queue_in_turns)
        elif self.stored:
            labels.update_queue(self.stored, self.taken_back)

    def update_queue_in_turns(self) -> None:
        asset, touched = self.stored[0].asset, Occupied(self.stored).among(Episode.objects.only("start"))
        triage.refresh_in_turns(asset, [episode.pk for episode in sorted(touched, key=lambda each: each.start)])
        triage.reconsider_in_turns(asset)


@receiver(readings_leaving)
def leave_with_readings(asset: Asset, removal: Removal, **_: Any) -> Callable[[], None]:
    # Another system's alert keeps its own time, so its labels stay too.
    given = Label.objects.given().filter(asset=asset).exclude(kind=EpisodeKind.OUTSIDE)

    def loss_of(label: Label) -> Loss | None:
        return removal.loss_in(label.span, leading_signal(label), label.moved_at or label.created_at)

    losses = {label.pk: loss_of(label) for label in given.order_by("start")}

    def commit() -> None:
        move, copies = Move(), list[Label]()
        for label in list(given.order_by("pk")):
            if loss := losses[label.pk] if label.pk in losses else loss_of(label):
                copies += move.follow(label, loss, removal)
            elif any(overrules(copy, label) for copy in copies):
                move.end(label, RESTATED)
                copies.append(move.carry(label, label.span))
        move.finish()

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

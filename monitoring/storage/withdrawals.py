"""Taking readings out again. One short transaction makes it count; the slow work comes before and after."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from monitoring import assets, hooks, turns
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.times import Span
from monitoring.models import Asset, AuditEntry, Import, ReadingChunk
from monitoring.models.base import Author
from monitoring.storage import holdings, repeats
from monitoring.storage.traces import Trace


class Loss(NamedTuple):
    span: Span
    traces: list[Trace]


@dataclass
class Removal:
    """Readings that are about to leave their times, for good or by a shift."""

    record: Import  # the import that will show as withdrawn
    leaving: History
    staying: History
    arrived_at: datetime | None = None  # known of a file only
    shift: int = 0

    def loss_in(self, span: Span, signal: str | None, seen_at: datetime) -> Loss | None:
        """The part of a span that loses what somebody saw in it: the one signal if they judged by one, else most."""
        if not len(gone := self.leaving.between(*span)):
            return None
        left = self.staying.between(*span)
        came_later = self.arrived_at and self.arrived_at > seen_at
        if came_later and len(left.only([signal] if signal else left.columns).with_values()):
            return None  # they saw what stays
        lost = repeats.differs(gone, left)
        if signal not in lost and signal not in left.columns:
            signal = None
        names = [signal] if signal else list(lost)
        if not len(rows := np.concatenate([Frame().times, *(lost[name] for name in names if name in lost)])):
            return None
        first, last = int(gone.times[rows.min()]), int(gone.times[rows.max()])
        others = [name for name in left.between(first - 1, last).with_values().columns if name not in lost]
        if not signal and len(others) > len(lost):
            return None
        kept = left.only(names).with_values().times
        part = Span(first - 1 if (kept < first).any() else span.start, last if (kept > last).any() else span.end)
        return Loss(part, [] if self.shift else Trace.of(gone.between(*part), signal))


def of_file(source: Import, shift: int = 0) -> Removal:
    chunks = ReadingChunk.objects.of_asset(source.asset)
    leaving, staying = chunks.filter(source=source), chunks.exclude(source=source)
    return Removal(source, leaving.history(), staying.history(), source.created_at, shift)


def prepare(removal: Removal) -> Callable[[], None]:
    """Returns what makes the removal count. Call that in a transaction."""
    source = removal.record
    followers = hooks.prepare(hooks.readings_leaving, asset=source.asset, removal=removal)

    def commit() -> None:
        asset = assets.lock(source.asset)
        asset.require_readings(source.first or 0, "Readings from then can no longer be withdrawn or shifted.")
        source.sequence, source.withdrawn_at = asset.sequence + 1, timezone.now()
        source.save(update_fields=["sequence", "withdrawn_at"])
        holdings.note_if_trained_on(asset, source)
        assets.touch(asset, **holdings.ends(asset))
        for follow in followers:
            follow()

    return commit


def is_withdrawn(source: Import) -> bool:
    """As of now, and until the transaction ends."""
    return assets.lock(source.asset).imports.filter(pk=source.pk).exclude(withdrawn_at=None).exists()


def delete_chunks(sources: QuerySet[Import]) -> None:
    turns.delete(ReadingChunk.objects.filter(source__in=sources), turns.CHUNKS)


def sweep(asset: Asset) -> None:
    """Free the space of withdrawn readings."""
    delete_chunks(asset.imports.filter(live=False).exclude(withdrawn_at=None))


def tidy_up(asset: Asset) -> None:
    holdings.recount(asset)
    holdings.forget_absent_signals(Asset.objects.select_related("monitor__model").get(pk=asset.pk))
    sweep(asset)


def withdraw(source: Import, author: Author) -> None:
    """Take a file's readings out again. What they had overwritten comes back, and labels on them are set aside."""
    take_out = prepare(of_file(source))
    with transaction.atomic():
        if is_withdrawn(source):
            return
        take_out()
        AuditEntry.record(author, "withdrew an import", source.asset, source.name)
    tidy_up(source.asset)

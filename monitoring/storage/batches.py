"""Storing a live batch: durably, once, and without what the asset cannot take."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from monitoring import assets, scoring
from monitoring.engine import strays
from monitoring.engine.frame import Frame
from monitoring.engine.times import BEGINNING, END, iso, micros
from monitoring.limits import cannot_wait
from monitoring.models import Asset, Import, ReadingChunk
from monitoring.readers import Report, limits
from monitoring.storage import digests, repeats
from monitoring.storage.imports import accept, known_signals, name_signals
from monitoring.text import storable


def rows_in(frame: Frame, report: Report) -> int:
    """As the report counts them."""
    return sum(len(rows) for _, (rows, _) in frame.arrivals()) if report.layout == "long" else len(frame)


def admitted(asset: Asset, batch: Frame, known: dict[str, bool], report: Report) -> Frame:
    """The batch without the rows and the signals that the asset cannot take. A feed would not send the rest again."""
    kept = batch = batch.spelt_as(known)
    if asset.pruned_until and len(old := batch.between(BEGINNING, micros(asset.pruned_until))):
        report.note(f"{len(old):,} rows are past the retention period.")
        kept = batch.between(micros(asset.pruned_until), END)
    if excess := [name for name in batch.columns if name not in known][max(limits.SIGNALS - len(known), 0) :]:
        why = f"the asset has {limits.SIGNALS:,} signals; an admin can withdraw unwanted ones on its Data tab"
        report.left_out |= dict.fromkeys(excess, why)
        kept = kept.only(name for name in kept.columns if name not in report.left_out).with_values()
    if kept is not batch:
        rejected = rows_in(batch, report) - rows_in(kept, report)
        report.stored, report.rejected = report.stored - rejected, report.rejected + rejected
    if len(kept) and kept.times[-1] > micros(timezone.now()) + strays.CLOCK_SKEW:
        report.note(f"{iso(kept.times[-1])} lies in the future. Check the sender's clock and time zone.")
    return kept


def store(asset: Asset, frame: Frame, report: Report) -> bool:
    """Store a live batch durably. Returns False, and changes no reading, if the same batch was seen before."""
    source = Import(asset=asset, live=True, digest=digests.of_batch(frame))
    with transaction.atomic():
        asset = assets.lock(asset)
        asset.fed_at = timezone.now()
        changes: dict[str, Any] = {"fed_at": asset.fed_at, "quiet_at": asset.fed_at + asset.silence_limit}
        if report.origins.keys() - asset.origins.keys():
            changes["origins"] = asset.origins | storable(report.origins)
        frame = admitted(asset, frame, known := known_signals(asset), report)
        if not len(frame) or digests.seen_before(asset, source.digest):
            Asset.objects.filter(pk=asset.pk).update(**changes)
            return not len(frame)
        frame = name_signals(frame, known)
        held, changed, to_store = repeats.compare(asset, frame)
        report.discount(frame, held)
        if changed.any():
            source.first, source.last = frame.times[changed][[0, -1]].tolist()
        source.sequence = asset.sequence + 1
        source.save()
        for part in frame.take(to_store).split():
            ReadingChunk.of(part, asset=asset, source=source).save()
        changes |= accept(asset, source, len(frame) - len(held), filter(known.get, known), report.units)
        asset.last_reading_at = changes.get("last_reading_at", asset.last_reading_at)
        first = END if source.first is None else source.first
        if scoring.nothing_to_do(asset, first) and not cannot_wait(asset, frame):
            Asset.objects.filter(pk=asset.pk).update(sequence=source.sequence, watermark=source.sequence, **changes)
        else:
            assets.touch(asset, **changes)
    return True

"""Deleting old readings. Windows, scores, episodes and labels all stay, and so do the readings around them.

Scoring can only rewind to a checkpoint, so `Asset.pruned_until` is always one. Whatever would need the readings before
it again is turned away: a late reading, a withdrawal, a training, or the return of an earlier model.
"""

from collections.abc import Callable
from datetime import datetime

from django.db import transaction

from monitoring import assets, turns
from monitoring.engine.times import Span, covered, micros, moment
from monitoring.models import Asset, ReadingChunk
from monitoring.storage import holdings


def trim(asset: Asset, span: Span, evidence: list[Span]) -> None:
    """Cut the chunks that end in the span down to the evidence. Each keeps its place in the order of arrival."""
    chunks = ReadingChunk.objects.of_asset(asset).filter(last__gt=span.start, last__lte=span.end)
    for pk, source_id in list(chunks.values_list("pk", "source_id")):
        chunk = ReadingChunk.objects.filter(pk=pk)
        frame = chunk.frame()
        if len(kept := frame.take(covered(frame.times, evidence))):
            ReadingChunk.of(kept, pk=pk, asset=asset, source_id=source_id).save()
        else:
            chunk.delete()


@transaction.atomic
def step(asset: Asset, before: datetime, evidence: Callable[[Asset], list[Span]]) -> bool:
    """Prune up to the next checkpoint. Returns False if there is none before the date, or the worker is busy."""
    asset = assets.lock(asset)
    if not asset.monitor or not asset.caught_up:
        return False
    model, pruned = asset.monitor.model, asset.pruned_time
    checkpoints = model.score_chunks.filter(last__gt=max(pruned, asset.monitor.takes_over_at), last__lte=micros(before))
    if (checkpoint := checkpoints.values_list("last", flat=True).first()) is None:
        return False
    trim(asset, Span(pruned - model.layout.reach, checkpoint - model.layout.reach), evidence(asset))
    Asset.objects.filter(pk=asset.pk).update(pruned_until=moment(checkpoint), **holdings.extent(asset))
    return True


def prune(asset: Asset, before: datetime, evidence: Callable[[Asset], list[Span]]) -> None:
    pruning = True
    while pruning:
        with turns.resting_after():
            pruning = step(asset, before, evidence)

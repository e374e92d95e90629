"""Merging the small chunks that live feeds leave behind."""

from collections.abc import Iterable

from django.db.models import Max

from monitoring.models import Asset, Import, Job, ReadingChunk, ScoreChunk, TrainedModel, WindowChunk
from monitoring.models.chunks import SMALL_CELLS, ChunkQuerySet

FAN_IN = 12


def mergeable(newest_first: Iterable[tuple[int, int]]) -> list[int]:
    """Of (key, cells) pairs, a run of small ones in which none outweighs all that are newer, if it is long enough.

    Each merge at least doubles the oldest chunk, so a reading is rewritten only a few times.
    """
    run: list[int] = []
    total = 0
    for key, cells in newest_first:
        if cells >= SMALL_CELLS or (len(run) > 1 and cells > total):
            if len(run) >= FAN_IN or cells >= SMALL_CELLS:
                break
            run, total = [], 0
        run.append(key)
        total += cells
    return run if len(run) >= FAN_IN else []


def recent(chunks: ChunkQuerySet, *order: str) -> ChunkQuerySet:
    run = mergeable(chunks.order_by(*order).values_list("pk", "cells")[: 8 * FAN_IN])
    return chunks.filter(pk__in=run)


def compact_readings(asset: Asset, watermark: int) -> None:
    """Only batches since the last file are merged, so that arrival order holds and files can be withdrawn."""
    if asset.jobs.pending().filter(kind=Job.Kind.CORRECT).exists():
        return  # it is copying these chunks
    last_file = asset.imports.filter(live=False).aggregate(at=Max("sequence", default=0))["at"]
    batches = ReadingChunk.objects.of_asset(asset).filter(source__sequence__range=(last_file + 1, watermark))
    run = recent(batches, "-source__sequence", "-pk")
    if sources := list(run.values_list("source_id", flat=True)):
        chunk = ReadingChunk.of(run.frame(), asset=asset, source_id=sources[-1])
        run.delete()
        chunk.save()
        # The other batches' rows get pruned; a model that has not seen them learns their range from this one.
        Import.objects.filter(pk=sources[-1]).update(first=chunk.first, last=chunk.last)


def compact_scores(asset: Asset, model: TrainedModel) -> None:
    pruned = asset.pruned_time  # that checkpoint must stay
    run = recent(model.score_chunks.filter(last__gt=pruned), "-last")
    if state := run.values_list("state", flat=True).last():
        chunk = ScoreChunk.of(run.frame(), model=model, state=state)
        run.delete()
        chunk.save()
    run = recent(model.window_chunks.filter(first__gt=model.layout.train_until), "-last")
    if len(windows := run.frame()):
        run.delete()
        WindowChunk.of(windows, model=model).save()

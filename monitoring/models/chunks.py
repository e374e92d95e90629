"""Readings, windows and scores, stored as compressed chunks: a hundred times faster than a row each."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, Self

from django.db import models

from monitoring import codec
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History, Piece
from monitoring.engine.times import BEGINNING, END, Span
from monitoring.models.assets import Asset, Import
from monitoring.models.monitors import TrainedModel
from monitoring.models.prepared import prepared

SMALL_CELLS = 25_000  # live chunks below this are merged, and so may vanish at any moment


class ChunkQuerySet(models.QuerySet):
    def within(self, after: int, until: int) -> Self:
        return self.filter(last__gt=after, first__lte=until)

    def touching(self, spans: list[Span]) -> Self:
        """`spans` are in order of time. Their hull is for the index."""
        each = (models.Q(last__gt=after, first__lte=until) for after, until in spans)
        hull = self.within(spans[0].start, spans[-1].end)
        return hull.filter(models.Q(*each, _connector=models.Q.OR)) if len(spans) > 1 else hull

    def frame(self, after: int = BEGINNING, until: int = END, columns: list[str] | None = None) -> Frame:
        """Everything in a range at once, from one query."""
        return codec.decode_range(self.within(after, until).values_list("data", flat=True), after, until, columns)

    def index(self, after: int, until: int) -> models.QuerySet:
        """What `history_of` takes. Small chunks come along at once."""
        small = models.Case(models.When(cells__lt=SMALL_CELLS, then="data"), output_field=models.BinaryField())
        return self.within(after, until).values_list("first", "last", "rows", "cells", "pk", small)

    def history(self, after: int = BEGINNING, until: int = END, columns: list[str] | None = None) -> History:
        """A range of any size, to be read a stride at a time."""
        return history_of(self.model, self.index(after, until), columns)


def history_of(kind: type[models.Model], index: Iterable[Sequence[Any]], columns: list[str] | None) -> History:
    @lru_cache(maxsize=4)
    def load(pk: int, data: bytes | None) -> Frame:
        blobs = [data] if data else kind._default_manager.filter(pk=pk).order_by().values_list("data", flat=True)
        return merge([codec.decode(blob, columns) for blob in blobs])

    return History([Piece(first, last, rows, cells, partial(load, *key)) for first, last, rows, cells, *key in index])


class Chunk(models.Model):
    first = models.BigIntegerField()
    last = models.BigIntegerField()
    rows = models.IntegerField()
    cells = models.IntegerField()
    data = models.BinaryField()

    compression = codec.FAST

    class Meta:
        abstract = True

    @classmethod
    def of(cls, frame: Frame, **fields: Any) -> Self:
        first, last = int(frame.times[0]), int(frame.times[-1])
        cells = frame.cells
        data = codec.encode(frame, codec.FAST if cells < SMALL_CELLS else cls.compression)
        return cls(first=first, last=last, rows=len(frame), cells=cells, data=data, **fields)


class ReadingChunkQuerySet(ChunkQuerySet):
    def of_asset(self, asset: Asset | int) -> Self:
        """The readings that count, in order of arrival."""
        counting = self.filter(asset=asset, source__sequence__isnull=False, source__withdrawn_at=None)
        return counting.order_by("source__sequence", "pk")


class ReadingChunk(Chunk):
    asset = models.ForeignKey(Asset, models.CASCADE, related_name="+", db_index=False)
    source = models.ForeignKey(Import, models.CASCADE, related_name="chunks")

    compression = codec.SMALL
    objects = ReadingChunkQuerySet.as_manager()

    class Meta:
        # It covers `history`, because SQLite must walk through a blob to reach the columns behind it.
        indexes = [models.Index(fields=["asset", "last", "first", "rows", "cells", "source"], name="readings_in_range")]


class WindowChunk(Chunk):
    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="window_chunks", db_index=False)

    objects = ChunkQuerySet.as_manager()

    class Meta:
        ordering = ["last"]
        indexes = [models.Index(fields=["model", "last", "first", "rows", "cells"], name="windows_in_range")]


class ScoreChunk(Chunk):
    """The few columns that episodes and threshold sweeps need, and a checkpoint to score on from."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="score_chunks", db_index=False)
    state = models.BinaryField()  # the detector's, after the last window

    objects = ChunkQuerySet.as_manager()

    class Meta:
        ordering = ["last"]
        indexes = [models.Index(fields=["model", "last", "first", "rows", "cells"], name="scores_in_range")]


@prepared
def chunk_index(asset: int, after: int, until: int) -> models.QuerySet:
    return ReadingChunk.objects.of_asset(asset).index(after, until)


def measured(asset: Asset, after: int = BEGINNING, until: int = END, signals: list[str] | None = None) -> History:
    """The readings as they are stored, without formulas."""
    return history_of(ReadingChunk, chunk_index(asset.pk, after, until), signals)

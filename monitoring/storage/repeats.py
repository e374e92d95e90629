"""Which rows of a live batch are news. A feed may send a set point with its old source time in every batch."""

from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from monitoring import codec
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import HOUR, Mask, Times
from monitoring.models import Asset, ReadingChunk
from monitoring.models.prepared import prepared

MOST_GAPS = 20  # between a batch's times, that the query for chunks skips


class BatchRows(NamedTuple):
    held: Frame  # what the asset has at the batch's times
    changes: Mask  # rows that add or replace a value
    to_store: Mask  # also those that only a file has, since that may be withdrawn


def differs(frame: Frame, other: Frame) -> dict[str, Times]:
    """By signal, the rows in which the frame has a value that the other lacks or contradicts."""
    return {name: rows[values != others] for name, (rows, values), others in frame.beside(other)}


def new_rows(frame: Frame, held: Frame) -> Mask:
    new = ~np.isin(frame.times, held.times, assume_unique=True)
    if len(shared := np.flatnonzero(~new)):
        for rows in differs(frame.take(shared), held).values():
            new[shared[rows]] = True
    return new


@prepared
def chunk_ranges(asset: int, after: int, until: int) -> QuerySet:
    return ReadingChunk.objects.filter(asset=asset).within(after, until).values_list("pk", "first", "last")


def spanning(asset: Asset, times: Times) -> list[int]:
    """The chunks that span one of the times. Those in the longest gaps between them are not even listed."""
    gaps = np.diff(times)
    cuts = np.sort([row for row in np.argsort(gaps)[-MOST_GAPS:] if gaps[row] > HOUR]).astype(int)
    index = {row for part in np.split(times, cuts + 1) for row in chunk_ranges(asset.pk, part[0] - 1, part[-1])}
    keys, firsts, lasts = np.array(list(index), dtype=np.int64).reshape(-1, 3).T
    return keys[np.searchsorted(times, firsts) < np.searchsorted(times, lasts, side="right")].tolist()


def compare(asset: Asset, batch: Frame) -> BatchRows:
    if not (keys := spanning(asset, batch.times)):
        every_row = np.ones(len(batch), dtype=bool)
        return BatchRows(Frame(), every_row, every_row)
    found = []
    chunks = ReadingChunk.objects.of_asset(asset).filter(pk__in=keys)
    for live, first, last, data in chunks.values_list("source__live", "first", "last", "data").iterator(8):
        frame = codec.decode(data, batch.between(first - 1, last).with_values().columns)
        found.append((live, frame.take(np.isin(frame.times, batch.times, assume_unique=True))))
    held, fed = merge([frame for _, frame in found]), merge([frame for live, frame in found if live])
    changes = new_rows(batch, held)
    return BatchRows(held, changes, changes | new_rows(batch, fed))

"""Which rows of a live batch are news. A feed may send a set point with its old source time in every batch."""

from typing import NamedTuple

import numpy as np

from monitoring import codec
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import Mask
from monitoring.models import Asset, ReadingChunk


class Comparison(NamedTuple):
    held: Frame  # what the asset has at the batch's times
    changes: Mask  # rows that add or replace a value
    to_store: Mask  # also those that only a file has, since that may be withdrawn


def differs(frame: Frame, other: Frame) -> dict[str, Mask]:
    """By signal, where the frame has a value that the other lacks or contradicts."""
    _, own_rows, other_rows = np.intersect1d(frame.times, other.times, assume_unique=True, return_indices=True)
    masks = {name: ~np.isnan(values) for name, values in frame.columns.items()}
    for name in masks.keys() & other.columns.keys():
        masks[name][own_rows] &= frame[name][own_rows] != other[name][other_rows]
    return masks


def new_rows(frame: Frame, held: Frame) -> Mask:
    return np.any([~np.isin(frame.times, held.times), *differs(frame, held).values()], axis=0)


def compare(asset: Asset, batch: Frame) -> Comparison:
    """Only the chunks that span one of the batch's times are read, however far apart those are."""
    chunks, times = ReadingChunk.objects.of_asset(asset), batch.times
    index = ReadingChunk.objects.filter(asset=asset).within(int(times[0]) - 1, int(times[-1]))
    keys, firsts, lasts = np.array(index.values_list("pk", "first", "last"), dtype=np.int64).reshape(-1, 3).T
    spanning = np.searchsorted(times, firsts) < np.searchsorted(times, lasts, side="right")
    earlier = batch.take(times <= lasts.max(initial=times[0] - 1))
    names = [name for name, values in earlier.columns.items() if not np.isnan(values).all()]
    found = []
    for live, data in chunks.filter(pk__in=keys[spanning].tolist()).values_list("source__live", "data").iterator(8):
        frame = codec.decode(data, names)
        found.append((live, frame.take(np.isin(frame.times, times, assume_unique=True))))
    held, fed = merge([frame for _, frame in found]), merge([frame for live, frame in found if live])
    changes = new_rows(batch, held)
    return Comparison(held, changes, changes | new_rows(batch, fed))

"""Readings of a few decimal places as small whole numbers, which compress in a third of the time to half the size."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.compiled import compiled
from monitoring.engine.times import Floats, Times

BLANK = 0
SAMPLE = 64  # values that rule out most divisors before all are tried
TYPES = np.uint8, np.uint16, np.uint32, np.float64
TOO_LARGE = 2**8, 2**16, 2**32  # for each of those types but the last


class Packed(NamedTuple):
    """Some rows of a table. Each value is exactly (count + origin) / divisor."""

    rows: Times
    counts: NDArray[Any]  # or the values as they were, if they need more than nine digits
    scales: Floats | None  # row × (divisor, origin)


def pack(table: Floats) -> Iterator[Packed]:
    """A table with a row for each signal, in parts that each have the narrowest type that holds them."""
    counts, scales = np.empty(table.shape, np.uint32), np.empty((len(table), 2))
    types = np.searchsorted(TOO_LARGE, fill_counts(table, counts, scales), side="right")
    for index in set(types.tolist()):
        rows = np.flatnonzero(types == index)
        if TYPES[index] is np.float64:
            yield Packed(rows, table[rows], None)
        else:
            yield Packed(rows, counts[rows].astype(TYPES[index], copy=False), scales[rows])


def unpack(counts: NDArray[Any], scales: Floats) -> Floats:
    """One row with its divisor and origin, or a table with those of each row."""
    values = counts.astype(np.float64)
    values += scales[..., 1:]
    values /= scales[..., :1]
    if not counts.all():
        values[counts == BLANK] = np.nan
    return values


@compiled
def fill_counts(table: Floats, counts: NDArray[np.uint32], scales: Floats) -> Floats:
    """With the least divisor that loses nothing. Returns each row's largest count, infinite if there is no divisor."""
    largest, limit = np.full(len(table), np.inf), np.int32(1_000_000_000)
    for row in range(len(table)):
        values, divisor, tried = table[row], 1.0, min(SAMPLE, table.shape[1])
        while divisor <= limit:
            misfits, least, most = 0, limit, np.int32(-limit)
            for i in range(tried):
                whole = np.rint(values[i] * divisor)
                fits = (abs(whole) < limit) & (whole / divisor == values[i])
                misfits += not (fits | np.isnan(values[i]))
                least = min(least, np.int32(whole if fits else limit))
                most = max(most, np.int32(whole if fits else -limit))
            if misfits:
                divisor *= 10
            elif tried < len(values):
                tried = len(values)
            else:
                origin = least - 1.0
                for i in range(len(values)):
                    counts[row, i] = np.int32(BLANK if np.isnan(values[i]) else np.rint(values[i] * divisor) - origin)
                scales[row, 0], scales[row, 1], largest[row] = divisor, origin, most - origin
                break
    return largest

"""Telling a stuck sensor from a signal that is at rest."""

from typing import NamedTuple

import numpy as np

from monitoring.engine.times import Floats, Times

SHORTEST_STUCK = 60  # readings
MARGIN = 10  # times the length of an ordinary long run
RETURNS = 3  # a signal that dwells on one value this often rests there
NEAR_ZERO = 0.01  # of the signal's usual size


class Repetition(NamedTuple):
    """How a signal repeats itself when nothing is wrong with its sensor."""

    limit: int  # this many equal readings in a row are too many
    idle: float  # anything closer to zero is a machine that is off
    rests: list[float]  # other values that it dwells on, such as a valve's fully open


class Run(NamedTuple):
    first: int
    last: int
    readings: int
    value: float


def repeats(values: Floats) -> tuple[Times, Times]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    return starts, np.diff(starts, append=len(values))


def repetition_of(values: Floats) -> Repetition:
    """A few stuck runs among the values do not change the answer, since each run counts once."""
    values = values[np.isfinite(values)]
    if not len(values):
        return Repetition(SHORTEST_STUCK, 0, [])
    starts, lengths = repeats(values)
    levels = values[starts]
    limit = max(SHORTEST_STUCK, MARGIN * int(np.quantile(lengths, 0.99, method="lower")))
    dwelt_on, times = np.unique(levels[lengths >= limit // 4], return_counts=True)
    return Repetition(limit, NEAR_ZERO * float(np.quantile(np.abs(levels), 0.9)), dwelt_on[times >= RETURNS].tolist())


def stuck_runs(times: Times, values: Floats, repetition: Repetition | None = None) -> list[Run]:
    """Where an analogue signal repeats one value for too long. Without `repetition`, it is judged against itself."""
    repetition = repetition or repetition_of(values)
    valid = np.isfinite(values)
    times, values = times[valid], values[valid]
    starts, lengths = repeats(values)
    levels = values[starts]
    stuck = (lengths >= repetition.limit) & (np.abs(levels) > repetition.idle) & ~np.isin(levels, repetition.rests)
    starts, lengths = starts[stuck], lengths[stuck]
    columns = times[starts], times[starts + lengths - 1], lengths, levels[stuck]
    return list(map(Run, *(column.tolist() for column in columns)))

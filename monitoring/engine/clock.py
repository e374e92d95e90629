"""Where windows fall in the day and the week, in UTC."""

from typing import NamedTuple

import numpy as np

from monitoring.engine.constants import BASELINE_PERIOD, LEAST_CYCLES, LEAST_PERIOD_WINDOWS, SLOT, SLOT_SLACK
from monitoring.engine.times import Floats, Times


def baseline_period(width: int) -> int:
    """The time over which a baseline takes each of its means: a day, or more days where windows are long."""
    return -(-LEAST_PERIOD_WINDOWS * width // BASELINE_PERIOD) * BASELINE_PERIOD


def slot_of(ends: Times, slots: int) -> Times:
    """Each window's row in a table that has so many slots: those of a day, of a week, or one for all times."""
    return (ends - 1) // SLOT % slots


def run_starts(keys: Times) -> Times:
    """Where each run of equal keys begins."""
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return begins.nonzero()[0]


class SlotRuns(NamedTuple):
    """Windows grouped by the slot of time that they end in."""

    starts: Times  # the first row of each
    slots: Times  # counted from the epoch

    @classmethod
    def of(cls, ends: Times) -> "SlotRuns":
        slots = (ends - 1) // SLOT
        starts = run_starts(slots)
        return cls(starts, slots[starts])

    def by_cycle(self, values: Floats, cycle: int) -> Floats | None:
        """One row of values a run, laid out as cycle × slot × column; None if most slots came round too seldom."""
        count = cycle // SLOT
        seen = np.bincount(self.slots % count)
        if np.median(seen[seen > 0]) < LEAST_CYCLES:
            return None
        cycles = np.unique(self.slots // count, return_inverse=True)[1]
        table = np.full((cycles[-1] + 1, count, values.shape[1]), np.nan)
        table[cycles, self.slots % count] = values
        return table


def widened(table: Floats, axis: int = 0) -> Floats:
    """The largest value within SLOT_SLACK of each slot."""
    result = table
    for shift in range(-SLOT_SLACK, SLOT_SLACK + 1):
        result = np.fmax(result, np.roll(table, shift, axis))
    return result

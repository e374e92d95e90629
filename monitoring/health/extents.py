"""How far a signal's readings reach, and whether its sensor range cuts off some that look real."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import Floats

MOST_KEPT = 1_000  # different values on each side
LEAST_DIFFERENT = 3  # a failed sensor repeats one value


class Discarded(NamedTuple):
    side: str  # "low" or "high"
    bound: float
    farthest: float


@dataclass
class Extent:
    """Gathered a stride at a time."""

    lowest: float = np.inf  # of the valid readings
    highest: float = -np.inf
    excess: dict[str, Floats] = field(default_factory=dict)  # by side, how far the others lie beyond the range

    def add(self, values: Floats, spec: SignalSpec) -> None:
        cleaned = spec.clean(values)
        valid = cleaned[np.isfinite(cleaned)]
        self.lowest = float(valid.min(initial=self.lowest))
        self.highest = float(valid.max(initial=self.highest))
        for side, bound, sign in (("low", spec.low, -1), ("high", spec.high, 1)):
            if bound is not None:
                excess = sign * (replace(spec, low=None, high=None).clean(values) - bound)
                beyond = excess[np.isfinite(excess) & (excess > 0)]
                different = np.union1d(self.excess.get(side, []), beyond)
                self.excess[side] = different[:: -(len(different) // MOST_KEPT + 1)][::-1].copy()

    def real_but_discarded(self, spec: SignalSpec) -> list[Discarded]:
        """Readings look real if they vary, and lie near the range but past the noise of a sensor at its zero."""
        found, spread = [], self.highest - self.lowest
        for side, bound, sign in (("low", spec.low, -1), ("high", spec.high, 1)):
            if bound is not None and side in self.excess:
                near = self.excess[side][self.excess[side] <= max(spread, abs(bound))]
                if len(near) >= LEAST_DIFFERENT and near[-1] > 0.02 * spread:
                    found.append(Discarded(side, bound, bound + sign * float(near[-1])))
        return found

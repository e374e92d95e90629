"""What a signal's training readings show of its cadence, resolution and kind."""

from dataclasses import dataclass, field

import numpy as np

from monitoring.engine.times import DAY, Floats, Times

SAMPLE = 20_000  # readings from which the cadence and the decimal places are taken
MOST_DECIMALS = 6
COARSEST_STEP = 5  # units of the last decimal place; a larger step is a change of state, not the sensor's resolution


def decimal_places(values: Floats, least: int) -> int:
    """How many the values are written with, or one more than MOST_DECIMALS."""
    for places in range(least, MOST_DECIMALS + 1):
        if (np.abs(values - values.round(places)) <= 1e-7 * np.minimum(np.abs(values), 1e6 / 10**places)).all():
            return places
    return MOST_DECIMALS + 1


@dataclass
class Survey:
    """One signal's readings, gathered a stride at a time."""

    count: int = 0
    rises: int = 0
    falls: int = 0
    wraps: int = 0  # steps of nearly a full turn
    leaps: int = 0  # steps of about half a turn
    lowest: float = np.inf
    highest: float = -np.inf
    smallest_step: float = np.inf
    decimals: int = 0
    binary: bool = True
    sampled: list[Times] = field(default_factory=list)  # views, which the signals of one clock share

    def add(self, times: Times, values: Floats) -> None:
        if not (valid := np.isfinite(values)).all():
            times, values = times[valid], values[valid]
        if not len(values):
            return
        steps = np.diff(values)
        self.count += len(values)
        self.rises += int(np.count_nonzero(steps > 0))
        self.falls += int(np.count_nonzero(steps < 0))
        sizes = np.abs(steps[steps != 0])
        jumps = sizes[sizes > 120]
        self.wraps += int(np.count_nonzero(jumps > 300))
        self.leaps += int(np.count_nonzero(jumps < 240))
        self.smallest_step = min(self.smallest_step, sizes.min(initial=np.inf))
        self.lowest, self.highest = min(self.lowest, values.min()), max(self.highest, values.max())
        self.binary = self.binary and bool(((values == 0) | (values == 1)).all())
        self.decimals = decimal_places(values[:: len(values) // 500 + 1], self.decimals)
        if self.intervals < SAMPLE:
            self.sampled.append(times[: SAMPLE + 1])

    @property
    def intervals(self) -> int:
        """How many lie between the sampled times."""
        return sum(len(times) - 1 for times in self.sampled)

    def cadence(self) -> int:
        """The mean interval without the gaps. A median would misjudge a logger that writes in bursts."""
        intervals = np.sort(np.concatenate([np.diff(times) for times in self.sampled]))
        return int(intervals[: len(intervals) - len(intervals) // 20].mean())

    def resolution(self) -> float | None:
        """The smallest step between readings; for a signal that never moved, its last decimal place."""
        if self.decimals > MOST_DECIMALS:
            return None
        place = 10.0**-self.decimals
        return place if np.isinf(self.smallest_step) else float(min(self.smallest_step, COARSEST_STEP * place))

    def only_rises(self) -> bool:
        return self.rises >= 20 and self.falls * 200 <= self.rises

    def counts_in_ones(self) -> bool:
        return self.decimals == 0 and self.smallest_step == 1

    def lasts_a_day(self) -> bool:
        return self.count * self.cadence() >= DAY

    def in_degrees(self) -> bool:
        """Whether the values fit one turn, and are too large to be radians."""
        fits = (self.lowest >= 0 and self.highest <= 360) or (self.lowest >= -180 and self.highest <= 180)
        return fits and max(self.highest, -self.lowest) > 2 * np.pi

    def wraps_around(self) -> bool:
        """Whether it fills a turn, and jumps from one end to the other far more often than across the middle."""
        return self.in_degrees() and self.highest - self.lowest > 358 and self.wraps >= 3 + 5 * self.leaps

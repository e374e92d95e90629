"""What the engine knows of one signal, whether declared or found in training."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from monitoring.engine.frame import BAD
from monitoring.engine.times import Floats


class SignalKind(StrEnum):
    ANALOGUE = "analogue"
    DIGITAL = "digital"
    COUNTER = "counter"
    ANGLE = "angle"  # in degrees
    DRIVER = "driver"  # such as weather or demand: it explains other signals, and is never blamed
    IGNORED = "ignored"


@dataclass(frozen=True)
class SignalSpec:
    name: str
    kind: SignalKind | None = None
    low: float | None = None
    high: float | None = None
    fault_codes: tuple[float, ...] = ()
    hold: int | None = None  # logged on change: a value stands for at most this long
    cadence: int | None = None
    resolution: float | None = None  # the sensor's smallest step
    formula: str | None = None  # if it is made from other signals
    dormant: bool = False  # 0 throughout training, as a contact or a flow may be, so it is on at any other value

    def clean(self, values: Floats) -> Floats:
        """Mark fault codes and values outside the valid range as bad."""
        if self.fault_codes:
            values = np.where(np.isin(values, self.fault_codes), BAD, values)
        if self.low is not None:
            values = np.where(values < self.low, BAD, values)
        if self.high is not None:
            values = np.where(values > self.high, BAD, values)
        return values

    def per_window(self, width: int) -> float:
        """How many readings make a full window."""
        return max(1.0, width / (self.cadence or width))

    @property
    def rate_reach(self) -> int:
        """The longest interval between two of a counter's readings from which a rate is taken."""
        return max(self.hold or 0, 3 * (self.cadence or 0)) if self.kind == SignalKind.COUNTER else 0

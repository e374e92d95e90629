"""Everything that a person can choose about a monitor."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from monitoring.engine.detectors import DEFAULT_DETECTOR
from monitoring.engine.errors import Refusal
from monitoring.engine.rules import Rules
from monitoring.engine.running import Running
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import HOUR, MINUTE, SECOND

ROUND_WINDOWS = [
    *(SECOND // parts for parts in (100, 10)),
    *(count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12, 24, 168)),
]


@dataclass(frozen=True)
class TrainingSettings:
    """A change to any of these needs a new model. What is None is chosen from the data."""

    detector: str = DEFAULT_DETECTOR
    window: int | None = None
    train_from: int | None = None
    train_until: int | None = None
    signals: tuple[SignalSpec, ...] = ()  # only those with something declared
    running: Running | None = None
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)  # the detector's own

    def __post_init__(self) -> None:
        if self.window is not None and not ROUND_WINDOWS[0] <= self.window <= ROUND_WINDOWS[-1]:
            raise Refusal("The window must be from 10ms to 7d long.")
        if self.train_from is not None and self.train_until is not None and self.train_from >= self.train_until:
            raise Refusal("The training range must start before it ends.")


@dataclass(frozen=True)
class Target:
    """How the opening threshold is found: a percentile of calibration, or a capacity in episodes a day."""

    kind: Literal["percentile", "capacity"]
    amount: float

    def __post_init__(self) -> None:
        if self.kind == "percentile" and not 1 <= self.amount <= 100:
            raise Refusal(f"The percentile must be from 1 to 100, such as 99; {self.amount:g} is not.")
        if not 0 < self.amount < math.inf:
            raise Refusal(f"The capacity must be above 0 episodes a day; {self.amount:g} is not.")


@dataclass(frozen=True)
class Settings:
    training: TrainingSettings = field(default_factory=TrainingSettings)
    rules: Rules = field(default_factory=Rules)
    target: Target | None = None  # without one, the rules' threshold stands

"""What training data fixes for good: the window, the training range, and each signal's kind, cadence and features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitoring.engine.derivation import Derivation
from monitoring.engine.features import Feature
from monitoring.engine.running import Running
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import HOUR


@dataclass(frozen=True)
class Layout:
    width: int
    train_from: int
    train_until: int
    signals: tuple[SignalSpec, ...]  # all that had readings in training
    features: tuple[Feature, ...]
    running: Running | None = None
    formulas: tuple[SignalSpec, ...] = ()  # with their inputs, as they were declared

    @cached_property
    def derivation(self) -> Derivation:
        return Derivation(self.formulas)

    @property
    def made_from(self) -> dict[str, tuple[str, ...]]:
        """The measured signals beneath each formula."""
        return self.derivation.made_from

    @cached_property
    def modelled(self) -> tuple[SignalSpec, ...]:
        """The signals that have features, in the order of the coverage columns."""
        names = {feature.signal for feature in self.features}
        return tuple(spec for spec in self.signals if spec.name in names)

    @cached_property
    def drivers(self) -> frozenset[str]:
        return frozenset(spec.name for spec in self.signals if spec.kind == SignalKind.DRIVER)

    @cached_property
    def resolution(self) -> dict[Feature, float]:
        """The change in each level that one step of its sensor makes."""
        steps = {}
        for spec in self.modelled:
            step = spec.resolution or 0.0
            steps[Feature(spec.name, "mean")] = step
            steps[Feature(spec.name, "rate")] = step * HOUR / max(self.width, spec.cadence or 0)
            steps[Feature(spec.name, "sine")] = steps[Feature(spec.name, "cosine")] = float(np.radians(step))
        return steps

    @cached_property
    def lookback(self) -> int:
        """How long before a window a reading can still bear on it."""
        longest = max((spec.hold or 0) + spec.rate_reach for spec in self.signals)
        return longest + (self.running.settle if self.running else 0) + self.width

    @property
    def reach(self) -> int:
        """The `lookback` for stored readings, which also bear on later readings of formulas."""
        return self.lookback + self.derivation.reach

    def floor(self, time: int) -> int:
        return time // self.width * self.width

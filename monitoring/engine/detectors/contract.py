"""What a detector must do. `Model` does the rest: column order, scaling, the unit of the score, storage."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from monitoring.engine import scaling
from monitoring.engine.features import Scored, State
from monitoring.engine.threads import by_columns
from monitoring.engine.times import Floats, Mask, Times

Weights: TypeAlias = dict[str, NDArray[Any]]
Options: TypeAlias = dict[str, Any]
Record = TypeVar("Record")

WIDE = 4.0
"""For a detector with no range of its own: a feature is outside it when it is this many standard errors away."""

BLOCK_CELLS = 65_536  # worked on at a time, so that intermediate arrays stay in the processor's cache

DIVERGED = (
    "Training diverged, so no new model was made. Look for impossible readings in the training period and give "
    "their signals a valid range, or choose another period or detector."
)


def as_weights(record: Any, prefix: str) -> Weights:
    """A dataclass of arrays, under names by which `from_weights` finds them again."""
    return {f"{prefix}.{field.name}": getattr(record, field.name) for field in fields(record)}


def from_weights(kind: type[Record], weights: Weights, prefix: str) -> Record:
    names = [name for name in weights if name.startswith(f"{prefix}.")]
    return kind(**{name.removeprefix(f"{prefix}."): weights[name] for name in names})


def between(edges: Times) -> list[slice]:
    return list(map(slice, edges[:-1].tolist(), edges[1:].tolist()))


def blocks(windows: int, features: int, cuts: Iterable[int] = ()) -> list[slice]:
    """Slices of a size that suits the cache. One begins at each of `cuts`."""
    step, edges = max(BLOCK_CELLS // features, 64), [0, *cuts, windows]
    return [slice(at, min(at + step, stop)) for first, stop in pairwise(edges) for at in range(first, stop, step)]


@dataclass(frozen=True)
class Training:
    """Standardised training windows. The ordinary ones are split in time into `fitted` and `held_out`."""

    values: Floats  # window × feature; NaN where missing or wild, and throughout confirmed faults
    faults: Floats  # the rows of `confirmed`, as they were
    ticks: Times  # each window's end, counted in windows, so that a gap shows as a jump
    width: int  # of a window
    floor: Floats  # each feature's noise floor: no error should be taken as smaller than this
    fitted: Mask
    held_out: Mask
    confirmed: Mask
    benign: Mask
    rng: np.random.Generator
    group_edges: Times  # the features from one edge to the next may explain one another; see `engine.groups`
    drivers: Mask  # the features that must not be judged; none, unless the detector `takes_drivers`

    @property
    def ends(self) -> Times:
        return self.ticks * self.width

    @cached_property
    def wander(self) -> Floats:
        """One over each feature's number of independent samples."""
        return np.concatenate([*by_columns(lambda own: scaling.wander(self.values[:, own]), self.values.shape)])


class Detector(ABC):
    """Works in standardised units. All that it learns is in `weights`, all that it remembers in the state."""

    defaults: ClassVar[Options] = {}
    takes_drivers: ClassVar[bool] = False  # one that cannot explain by them is not given them
    least_unit: ClassVar[float] = 1.0  # a score that is ordinary however still the calibration windows were

    def __init__(self, options: Options, weights: Weights) -> None:
        self.options = self.defaults | options
        self.weights = weights

    @abstractmethod
    def fit(self, training: Training) -> Floats:
        """Fill `weights` with plain arrays. Returns each window's score, or NaN if the weights were fitted on it."""

    @abstractmethod
    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        """Score one window or more, causally. `state` is the caller's own copy, and may be changed."""

    def start(self) -> State:
        """The state before the first window."""
        return {}

    def screen(self, training: Training) -> Floats:
        """Calibrated scores from a quick first fit, by which anomalous stretches are left out of the real one.

        If there are none, `fit` is given the very same `training`.
        """
        return np.zeros(len(training.values))

    def unit(self, scores: Floats) -> float:
        """The score that stands for the top of ordinary, given those that `fit` returned."""
        return max(float(np.quantile(scores, 0.99)), self.least_unit)

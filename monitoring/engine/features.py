"""What detectors are given and what they give back."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from monitoring.engine.times import Floats, Mask, Span, Times

State: TypeAlias = dict[str, NDArray[Any]]
"""All that a detector remembers of earlier windows. Plain arrays, so that it can be stored."""


class Feature(NamedTuple):
    """One statistic of one signal: mean, spread, last or slope if analogue; on (a share) or changes if digital."""

    signal: str
    statistic: str


@dataclass(frozen=True)
class Windows:
    """The windows that can be scored. A gap shows as a jump in `ends`, a missing signal as NaN."""

    ends: Times
    width: int
    features: tuple[Feature, ...]
    values: Floats  # window × feature

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, rows: slice | Mask) -> "Windows":
        return Windows(self.ends[rows], self.width, self.features, self.values[rows])


@dataclass(frozen=True)
class Labels:
    """Reviewers' verdicts as plain intervals. Confirmed time is never learnt as normal."""

    confirmed: tuple[Span, ...] = ()
    benign: tuple[Span, ...] = ()
    contested: tuple[Span, ...] = ()  # confirmed by some and not by others, so learnt as neither normal nor a fault


NO_LABELS = Labels()


@dataclass(frozen=True)
class Scored:
    """A detector's answer. The matrices are window × feature, in the order of the windows' features."""

    scores: Floats  # never negative; NaN during warm-up and only then
    deviations: Floats  # each feature's part in the score, never negative; 0 where the feature is missing
    expected: Floats  # in the feature's own units
    tolerance: Floats  # the normal range is expected ± tolerance
    state: State

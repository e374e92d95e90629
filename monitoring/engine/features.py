"""What detectors are given and what they give back."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.times import Floats, Mask, Span, Times

State: TypeAlias = dict[str, NDArray[Any]]
"""All that a detector remembers of earlier windows. Plain arrays, so that it can be stored."""


LEVELS = ("mean", "on", "rate")
"""The statistics that say where a signal stands. Every judged signal but an angle has one."""


class Feature(NamedTuple):
    """One statistic of one signal. `planning.statistics` says which each kind of signal has."""

    signal: str
    statistic: str


@dataclass(frozen=True)
class Windows:
    """The windows that can be scored. A gap shows as a jump in `ends`, a missing signal as NaN."""

    ends: Times
    width: int
    features: tuple[Feature, ...]
    values: Floats  # window × feature
    resolution: dict[Feature, float] = field(default_factory=dict)  # the sensor's smallest step, where it is known
    drivers: frozenset[str] = frozenset()  # signals that explain the others, and are never blamed
    formulas: frozenset[str] = frozenset()  # signals that are worked out from others

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, rows: slice | Mask) -> "Windows":
        return replace(self, ends=self.ends[rows], values=self.values[rows])


@dataclass(frozen=True)
class Labels:
    """Reviewers' verdicts as plain intervals. Confirmed time is never learnt as normal."""

    confirmed: tuple[Span, ...] = ()
    benign: tuple[Span, ...] = ()
    contested: tuple[Span, ...] = ()  # confirmed by some and not by others, so learnt as neither normal nor a fault


NO_LABELS = Labels()


class Changes(NamedTuple):
    """What a detector with a baseline adds for each window: what is new, and what has come to stay."""

    novelty: Floats  # the part of the score that the last hours do not account for
    rebase: Floats  # how far the baseline moved just before the window, in units of the score
    trend: Floats  # the largest lasting departure from training, after allowing for the other features
    trend_onset: Floats  # 1 where another signal joins the trend, and otherwise 0
    offsets: Floats  # window × feature: the lasting departure of each trending feature, in its own units
    trend_deviations: Floats  # window × feature: each one's part in the trend


@dataclass(frozen=True)
class Scored:
    """A detector's answer. The matrices are window × feature, in the order of the windows' features."""

    scores: Floats  # never negative; NaN only on standby
    deviations: Floats  # each feature's part in the score, never negative; 0 where the feature is missing
    expected: Floats  # in the feature's own units
    tolerance: Floats  # the normal range is expected ± tolerance
    state: State
    changes: Changes | None = None


def joined(parts: list[Scored]) -> Scored:
    """One answer from those for consecutive windows."""
    if len(parts) == 1:
        return parts[0]
    answers = zip(*((part.scores, part.deviations, part.expected, part.tolerance) for part in parts), strict=True)
    scores, deviations, expected, tolerance = map(np.concatenate, answers)
    changes = [part.changes for part in parts if part.changes]
    whole = Changes(*map(np.concatenate, zip(*changes, strict=True))) if changes else None
    return Scored(scores, deviations, expected, tolerance, parts[-1].state, whole)

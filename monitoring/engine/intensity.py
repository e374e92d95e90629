"""Alarm intensity: a weighted average of recent scores in which older ones count for less."""

from collections.abc import Callable

import numpy as np

from monitoring.engine.rules import Rules
from monitoring.engine.times import Floats, Times

KERNELS: dict[str, Callable[[Floats, int], Floats]] = {
    "exponential": lambda age, span: 0.125 ** (age / max(span, 1)),  # halves each window at a span of 3
    "linear": lambda age, span: span + 1 - age,
    "gaussian": lambda age, span: np.exp(-2 * (age / max(span, 1)) ** 2),
    "inverse": lambda age, span: 1 / (1 + age),
}


def weights(kernel: str, span: int) -> Floats:
    """The weights of the present window and the `span` before it, newest first."""
    raw = KERNELS[kernel](np.arange(span + 1, dtype=np.float64), span)
    return raw / raw.sum()


def intensity(ends: Times, scores: Floats, width: int, kernel: str, span: int) -> Floats:
    """The intensity at each scored window, in the scores' own units.

    Scores are averaged as log(1 + score), so that one wild reading does not dominate. Age is clock time: a window
    that was not scored takes no weight, and counts neither as calm nor as alarming.
    """
    if span == 0:
        return scores
    # Laid out on the clock, with each gap cut down to just past the span.
    slots = np.cumsum(np.minimum(np.diff(ends, prepend=ends[:1]) // width, span + 1)) + span
    compressed, present = np.zeros((2, slots.max(initial=0) + 1))
    compressed[slots], present[slots] = np.log1p(scores), 1
    total, weight = (np.convolve(each, weights(kernel, span))[slots] for each in (compressed, present))
    return np.expm1(total / weight)


def held_intensity(scores: Floats) -> Floats:
    """Of consecutive windows, under the default rules: the highest threshold at which each would raise an episode."""
    values = intensity(np.arange(len(scores)), scores, 1, Rules.kernel, Rules.span)
    return least_of_last(values, Rules.persistence)


def least_of_last(values: Floats, count: int) -> Floats:
    least = values.copy()
    for age in range(1, count):
        np.minimum(least[age:], values[:-age], out=least[age:])
    return least

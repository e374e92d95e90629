"""Each feature against its own past: a quick level, a recent average and a slow baseline."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from monitoring.engine.detectors.contract import WIDE, Weights, blocks
from monitoring.engine.detectors.scaling import quantile, root_mean_square
from monitoring.engine.features import State
from monitoring.engine.times import Floats, Times

RATES = 0.5 ** np.arange(7)
AHEAD = 8  # a level follows at the rate that best predicts this many windows ahead
HORIZON = 64  # a forecast's error is measured up to this age, and then taken to grow as a random walk's does
RECENT_RATE = 2 / (32 + 1)  # a span of 32 windows
BASELINE_SPAN = 2.0  # training periods
PULL = 2.0  # usual errors by which one window can pull a baseline, so that an old fault does not haunt it


class Levels(NamedTuple):
    """What was expected of each window before it came."""

    level: Floats
    error: Floats  # the level's usual error, which grows while it stands still
    recent: Floats
    baseline: Floats
    gaps: Times  # how many windows were skipped just before it


def fit(values: Floats, floor: Floats) -> Weights:
    count, width = values.shape

    def error(level: Floats, ahead: int) -> Floats:
        return np.maximum(root_mean_square(values[ahead - 1 :] - level[: count - ahead + 1]), floor)

    def trail(rate: Floats | float, first: Floats) -> Floats:
        return average(values, np.full(width, rate), np.full(width, np.inf), first.copy())

    first = quantile(values[:AHEAD], 0.5)
    rate = RATES[np.argmin([error(trail(rate, first), AHEAD) for rate in RATES], axis=0)]
    level = trail(rate, first)
    ages = np.unique(np.minimum(2 ** np.arange(HORIZON.bit_length()), count // 3))
    errors = np.maximum.accumulate([error(level, age) for age in ages])
    slow_rate = 2 / (BASELINE_SPAN * count + 1)
    return {
        "first": first,
        "rate": rate,
        "errors": np.column_stack([np.interp(np.arange(HORIZON) + 1, ages, column) for column in errors.T]),
        "limit": np.maximum(WIDE, quantile(np.abs(values - level), 0.999) / errors[0]),
        "recent_error": error(trail(RECENT_RATE, first), 1),
        "slow_rate": np.full(width, slow_rate),
        "slow_error": error(trail(slow_rate, np.zeros(width)), 1),
    }


def start(weights: Weights) -> State:
    first = weights["first"]
    age, absence = np.zeros((2, len(first)), np.int64)
    return {"level": first.copy(), "age": age, "recent": first.copy(), "absence": absence, "baseline": 0 * first}


def expect(weights: Weights, values: Floats, gaps: Times, state: State) -> Levels:
    baseline = average(values, weights["slow_rate"], PULL * weights["slow_error"], state["baseline"])
    habits = weights["rate"], weights["errors"], weights["limit"], WIDE * weights["slow_error"]
    recent = lately(values, gaps, PULL * weights["recent_error"], state["recent"], state["absence"])
    return Levels(*follow(values, gaps, baseline, *habits, state["level"], state["age"]), recent, baseline, gaps)


def replay(weights: Weights, values: Floats, gaps: Times) -> Iterator[tuple[slice, Levels]]:
    """The levels over the training period, a block of windows at a time."""
    state = start(weights)
    return ((rows, expect(weights, values[rows], gaps[rows], state)) for rows in blocks(*values.shape))


def wander(values: Floats) -> Floats:
    """The share of the training period over which each feature remembers itself: about 1 / its independent samples.

    A temperature that made two slow swings in training has shown little of its range, however many readings it gave.
    """
    shares = np.empty(values.shape[1])
    for index, column in enumerate(values.T):
        column = column[~np.isnan(column)]
        spectrum = np.fft.rfft(column - column.sum() / max(len(column), 1), 2 << len(column).bit_length())
        covariance = np.fft.irfft(np.abs(spectrum) ** 2)[: len(column) // 4 + 1]
        correlation = covariance / (covariance[0] or 1)
        shares[index] = max(2 * correlation[np.logical_and.accumulate(correlation > 0)].sum() - 1, 1) / len(values)
    return shares


@njit(cache=True, nogil=True)
def average(values: Floats, rate: Floats, pull: Floats, mean: Floats) -> Floats:
    """The exponential average before each window. `mean` is carried forward in place."""
    before = np.empty(values.shape)
    for t in range(values.shape[0]):
        for j in range(values.shape[1]):
            before[t, j] = mean[j]
            step = values[t, j] - mean[j]
            if not np.isnan(step):
                mean[j] += rate[j] * min(max(step, -pull[j]), pull[j])
    return before


@njit(cache=True, nogil=True)
def lately(values: Floats, gaps: Times, pull: Floats, mean: Floats, absence: Times) -> Floats:
    """The recent average. It starts afresh after a silence, in which a feature had time to go anywhere slowly."""
    before = np.empty(values.shape)
    for t in range(values.shape[0]):
        for j in range(values.shape[1]):
            value, waited = values[t, j], absence[j] + gaps[t]
            absence[j] = waited + 1 if np.isnan(value) else 0
            before[t, j] = value if waited >= AHEAD else mean[j]
            if not np.isnan(value):
                mean[j] = before[t, j] + RECENT_RATE * min(max(value - before[t, j], -pull[j]), pull[j])
    return before


@njit(cache=True, nogil=True)
def follow(
    values: Floats,
    gaps: Times,
    baseline: Floats,
    rate: Floats,
    errors: Floats,
    limit: Floats,
    far: Floats,
    level: Floats,
    age: Times,
) -> tuple[Floats, Floats]:
    """A level that stands still during a jump, so that it sees a step's whole length and leaves no echo."""
    expected, error = np.empty(values.shape), np.empty(values.shape)
    for t in range(values.shape[0]):
        for j in range(values.shape[1]):
            value, waited = values[t, j], age[j] + gaps[t]
            expected[t, j], error[t, j] = level[j], errors[min(waited, HORIZON - 1), j]
            if waited >= HORIZON:
                error[t, j] *= np.sqrt(waited / HORIZON)
            jumped = abs(value - level[j]) > limit[j] * error[t, j]
            astray = abs(level[j] - baseline[t, j])
            if np.isnan(value):
                age[j] = waited + 1
            elif jumped and astray > max(far[j], abs(value - baseline[t, j])):
                # The level had followed a fault and this is the way back.
                expected[t, j], level[j], age[j] = value, value, 0
            elif jumped:
                age[j] = waited + 1
            elif waited >= AHEAD or age[j]:
                level[j], age[j] = value, 0
            else:
                level[j] += rate[j] * (value - level[j])
    return expected, error

"""Six views of each feature, pooled into one score.

Sudden, slow and runaway are its distances from its own level, baseline and recent average. The others are made of its
surprise, the part of it that the other features do not explain: now, on average over a while, and in size
over a while.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from monitoring.engine.detectors import levels
from monitoring.engine.detectors.contract import WIDE, Weights
from monitoring.engine.detectors.levels import PULL, Levels, average
from monitoring.engine.detectors.scaling import quantile, root_mean_square
from monitoring.engine.features import State
from monitoring.engine.times import Floats, Mask, Times

SUDDEN, SLOW, RUNAWAY, RELATION, LASTING, SCATTER = range(6)
SPANS = np.array([2, 8, 2, 2, 20, 24])  # windows over which each view is averaged
EMPHASIS = np.array([1, 1, 1, 1, 1.9, 1.1])  # most faults begin small and lasting, and few passing oddities do
DRIFT_SPAN = 6000  # windows over which a small bias in a relation becomes ordinary
SLACK = 3.0  # usual errors by which an average may exceed the present window before it is let go
STALE = 12  # windows without news after which an average is forgotten
STRETCH = 500  # the fewest windows that can show a tail
KNEE = 3.0  # beyond this many usual errors, a view that had a heavy tail in training grows more slowly


class Trial(NamedTuple):
    """A forecast's surprises over the training period, and the windows that it was not fitted on."""

    surprises: Floats
    unseen: Mask


def fit(weights: Weights, values: Floats, gaps: Times, trials: list[Trial], floor: Floats) -> None:
    """Find each view's usual size in training."""
    width, surprises = len(floor), trials[0].surprises
    own = np.ones(width), weights["slow_error"], weights["recent_error"]
    weights["noise"] = np.array([*own, *[usual(surprises, 1)[0]] * 3])
    weights["scatter"] = np.maximum(root_mean_square(np.sqrt(np.abs(surprises))) ** 2, np.sqrt(2 / np.pi))
    weights["edge"] = WIDE * weights["slow_error"]
    views = np.empty((len(SPANS), *values.shape), np.float32)  # the largest array in training
    for rows, before in levels.replay(weights, values, gaps):
        weights["edge"] = np.fmax(weights["edge"], np.fmax.reduce(np.abs(values[rows] - before.baseline)))
        views[RUNAWAY, rows] = values[rows] - before.recent
    # Nothing in training is over the edge, so a runaway is measured against all moves.
    moves = usual(views[RUNAWAY], floor, int(np.clip(len(values) // STRETCH, 1, 8)))
    least = [(floor if view == SLOW else 1) / np.sqrt(span) for view, span in enumerate(SPANS)]
    found = []
    for surprises, unseen in trials:
        for rows, seen in replay(weights, values, gaps, surprises):
            views[:, rows] = seen
        found.append([moves if v == RUNAWAY else usual(view[unseen], least[v]) for v, view in enumerate(views)])
    size, power = np.max(found, axis=0)[:, 0], np.min(found, axis=0)[:, 1]
    power[RUNAWAY] **= 3  # a feature that moves in jumps may have more operating points than training showed
    # What a wandering feature did in training says little of where it may go.
    wander = levels.wander(values)
    size[SLOW] *= 1 + 90 * wander**2
    size[RUNAWAY] *= 1 + 20 * wander**2
    size[RELATION:] *= 1 + 50 * wander
    weights |= {"size": size / EMPHASIS[:, None], "power": power}


def replay(weights: Weights, values: Floats, gaps: Times, surprises: Floats) -> Iterator[tuple[slice, Floats]]:
    """The views over the training period, a block of windows at a time."""
    state = start(values.shape[1])
    for rows, own in levels.replay(weights, values, gaps):
        yield rows, look(weights, values[rows], own, surprises[rows], state)


def usual(view: Floats, least: Floats | float, stretches: int = 1) -> tuple[Floats, Floats]:
    """A view's usual size, and the power that tames its large values: less than 1 if it had a heavy tail.

    The tail is the median of those of so many stretches of time, so that one upset does not set it.
    """
    typical = np.maximum(root_mean_square(view), least)
    top = np.median([quantile(np.abs(stretch), 0.999) for stretch in np.array_split(view, stretches)], axis=0)
    # A normal distribution's 99.9th percentile is 3.3 deviations out.
    return np.maximum(typical, top / WIDE), np.clip((3.3 * typical / np.maximum(top, 1e-9)) ** 0.3, 0.5, 1)


def start(width: int) -> State:
    shape = len(SPANS), width
    return {"bias": np.zeros(width), "averages": np.zeros(shape), "silent": np.zeros(shape, np.uint8)}


def look(weights: Weights, values: Floats, own: Levels, surprises: Floats, state: State) -> Floats:
    """View × window × feature."""
    noise = weights["noise"]
    bias = average(surprises, np.full(values.shape[1], 2 / DRIFT_SPAN), PULL * noise[RELATION], state["bias"])
    views = np.empty((len(SPANS), *values.shape))
    views[SUDDEN] = (values - own.level) / own.error
    views[SLOW] = values - own.baseline
    # Only where the feature has never been, and on its way out: a season passes for being slow.
    away = np.where(np.abs(views[SLOW]) > weights["edge"], views[SLOW], 0)
    views[RUNAWAY] = (values - own.recent).clip(np.minimum(away, 0), np.maximum(away, 0))
    views[RELATION:] = surprises - bias
    views[SCATTER] = np.abs(views[RELATION]) - weights["scatter"]
    smooth(views, own.gaps, 2 / (SPANS + 1), SLACK * noise, state["averages"], state["silent"])
    np.maximum(views[SCATTER], 0, out=views[SCATTER])
    views[:, np.isnan(values)] = np.nan
    return views


def score(weights: Weights, views: Floats) -> tuple[Floats, Floats, Times]:
    """The scores; each feature's terms in them, from its own past and from its relations; and its first view
    that is out of range, or -1."""
    terms, first = pool(views, weights["size"], weights["power"])
    return terms.sum(axis=(0, 2)) ** 0.25, terms, first


@njit(cache=True, nogil=True)
def smooth(views: Floats, gaps: Times, rates: Floats, slack: Floats, means: Floats, silent: Times) -> None:
    """Average in place. An average that the present window contradicts starts afresh, so a fault leaves no tail."""
    for v in range(views.shape[0]):
        for t in range(views.shape[1]):
            largest, over = 0.0, False
            for j in range(views.shape[2]):
                value = views[v, t, j]
                waited = min(silent[v, j] + gaps[t], STALE)
                silent[v, j] = waited + 1 if np.isnan(value) else 0
                if waited == STALE:
                    means[v, j] = 0
                if np.isnan(value):
                    views[v, t, j] = means[v, j]  # no news is not recovery
                else:
                    mean = means[v, j] + rates[v] * (value - means[v, j])
                    held = abs(mean) / slack[v, j]
                    if not min(value, 0.0) - slack[v, j] <= mean <= max(value, 0.0) + slack[v, j]:
                        mean = value - min(max(value, -slack[v, j]), slack[v, j])
                    if held > largest:
                        largest, over = held, mean == 0 and held > 2
                    views[v, t, j] = means[v, j] = mean
            if over and v >= RELATION:  # with the worst of a fault goes what it did to the forecasts of its neighbours
                for j in range(views.shape[2]):
                    if abs(means[v, j]) < slack[v, j]:
                        means[v, j] = 0


@njit(cache=True, nogil=True)
def pool(views: Floats, size: Floats, power: Floats) -> tuple[Floats, Times]:
    """Fourth powers, so that one deviant feature is not lost among hundreds of calm ones."""
    terms, first = np.zeros((2, views.shape[1], views.shape[2])), np.full(views.shape[1:], -1)
    for v in range(len(views) - 1, -1, -1):
        for t in range(views.shape[1]):
            for j in range(views.shape[2]):
                far = abs(views[v, t, j]) / size[v, j]
                if far > WIDE:
                    first[t, j] = v
                if far > KNEE:
                    far = KNEE * (far / KNEE) ** power[v, j]
                if far > 0:  # not NaN
                    terms[int(v >= RELATION), t, j] += far * far * far * far
    return terms, first

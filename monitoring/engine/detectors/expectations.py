"""What an analyst reads of a forecaster's score: each feature's part in it, and the range expected of it."""

from typing import TypeAlias

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Weights
from monitoring.engine.detectors.levels import Levels
from monitoring.engine.detectors.views import RELATION, RUNAWAY, SLOW, SUDDEN
from monitoring.engine.times import Floats, Times

Limits: TypeAlias = tuple[Floats, Floats]


def healthy(weights: Weights, own: Levels) -> Limits:
    """The least and most that a healthy machine shows: what training saw, give or take a lasting drift."""
    drift = own.baseline - own.baseline.clip(-1, 1)
    return weights["range"][0] + np.minimum(drift, 0), weights["range"][1] + np.maximum(drift, 0)


def deviations(terms: Floats, surprises: Floats, values: Floats, related: Floats, limits: Limits) -> Floats:
    """A broken relation shows on both of its sides. The blame goes to the side that explains it best or also left its
    own past, and away from an ordinary value of which the others ask the impossible."""
    (own, relation), (least, most) = terms, limits
    impossible = np.fmax(np.maximum(least - related, related - most), 0) * ((least <= values) & (values <= most))
    # A squared surprise is twice the log-likelihood gained by calling that feature alone faulty.
    explained = np.fmax(surprises**2, 0)
    shortfall = explained.max(axis=1, keepdims=True) - explained
    squares = np.sqrt(own + relation / (1 + shortfall) / (1 + 10 * impossible) ** 2)
    # Compressed, or one signal that is thousands of errors out would hide the others that moved with it.
    return np.log1p(squares * (1 + np.sqrt(np.sqrt(own))) / (WIDE**2 * (1 + WIDE)))


def ranges(
    weights: Weights, first: Times, own: Levels, related: Floats, errors: Floats, limits: Limits
) -> tuple[Floats, Floats]:
    """Expected values and tolerances: of the first view that a feature has left, or else of its relation."""
    size, deviant, (least, most) = weights["size"], first >= 0, limits
    sudden, slow = first == SUDDEN, (first == SLOW) | (first == RUNAWAY) | np.isnan(related)
    width = np.where(deviant, np.take_along_axis(size, first, axis=0), weights["noise"][RELATION])
    expected = np.where(sudden, own.level, np.where(slow, own.baseline, related))
    tolerance = WIDE * np.where(sudden, width * own.error, np.where(slow, size[SLOW], width * errors))
    tolerance = np.where(first == RUNAWAY, weights["edge"], tolerance)
    # A faulty neighbour can throw a relation anywhere.
    low, high = np.maximum(expected - tolerance, least), np.minimum(expected + tolerance, most)
    low, high = np.where(low > high, least, low), np.where(low > high, most, high)
    return np.where(deviant, (low + high) / 2, expected), np.where(deviant, (high - low) / 2, tolerance)

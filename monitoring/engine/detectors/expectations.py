"""What an analyst reads of a forecaster's score: each feature's part in it, and the range expected of it."""

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Weights
from monitoring.engine.detectors.levels import Levels
from monitoring.engine.detectors.views import RELATION, SLOW, SUDDEN
from monitoring.engine.times import Floats, Times


def healthy(weights: Weights, own: Levels) -> tuple[Floats, Floats]:
    """The least and most that a healthy machine shows: what training saw, give or take a lasting drift."""
    drift = own.baseline - own.baseline.clip(-1, 1)
    return weights["range"][0] + np.minimum(drift, 0), weights["range"][1] + np.maximum(drift, 0)


def deviations(terms: Floats, misses: Floats, values: Floats, related: Floats, limits: tuple[Floats, Floats]) -> Floats:
    """A broken relation shows on both of its sides. The blame goes to the side that also left its own past or missed
    its forecast, and away from an ordinary value of which the others ask the impossible."""
    (own, relation), (least, most) = terms, limits
    impossible = np.fmax(np.maximum(least - related, related - most), 0) * ((least <= values) & (values <= most))
    squares = np.sqrt(own + relation / (1 + 10 * impossible) ** 2)
    suspicion = (1 + np.sqrt(np.sqrt(own))) * np.sqrt(1 + np.fmax(np.abs(misses), 0))
    # Compressed, or one signal that is thousands of errors out would hide the others that moved with it.
    return np.log1p(squares * suspicion / (WIDE**2 * (1 + WIDE)))


def ranges(
    weights: Weights, first: Times, own: Levels, related: Floats, errors: Floats, limits: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """Expected values and tolerances: of the first view that a feature has left, or else of its relation."""
    size, deviant, (least, most) = weights["size"], first >= 0, limits
    sudden, slow = first == SUDDEN, (first == SLOW) | np.isnan(related)
    width = np.where(deviant, np.take_along_axis(size, first, axis=0), weights["noise"][RELATION])
    expected = np.where(sudden, own.level, np.where(slow, own.baseline, related))
    tolerance = WIDE * np.where(sudden, width * own.error, np.where(slow, size[SLOW], width * errors))
    # A faulty neighbour can throw a relation anywhere.
    low, high = np.maximum(expected - tolerance, least), np.minimum(expected + tolerance, most)
    low, high = np.where(low > high, least, low), np.where(low > high, most, high)
    return np.where(deviant, (low + high) / 2, expected), np.where(deviant, (high - low) / 2, tolerance)

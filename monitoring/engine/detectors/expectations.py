"""What an analyst reads of a forecaster's score: each feature's part in it, and the range expected of it."""

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Weights
from monitoring.engine.detectors.levels import Levels
from monitoring.engine.detectors.views import RELATION, SLOW, SUDDEN
from monitoring.engine.times import Floats, Times


def explain(
    weights: Weights, values: Floats, own: Levels, surprises: Floats, errors: Floats, terms: Floats, first: Times
) -> tuple[Floats, Floats, Floats]:
    """Deviations, expected values and tolerances.

    The range is that of the first view which the feature has left, or else that of its relation.
    """
    related = values - surprises * errors  # what the other features imply
    size, deviant = weights["size"], first >= 0
    sudden, slow = first == SUDDEN, (first == SLOW) | np.isnan(related)
    width = np.where(deviant, np.take_along_axis(size, first, axis=0), weights["noise"][RELATION])
    expected = np.where(sudden, own.level, np.where(slow, own.baseline, related))
    tolerance = WIDE * np.where(sudden, width * own.error, np.where(slow, size[SLOW], width * errors))

    # A healthy machine stays in the range that training saw, give or take a lasting drift.
    drift = own.baseline - own.baseline.clip(-1, 1)
    least, most = weights["range"][0] + np.minimum(drift, 0), weights["range"][1] + np.maximum(drift, 0)
    low, high = np.maximum(expected - tolerance, least), np.minimum(expected + tolerance, most)
    low, high = np.where(low > high, least, low), np.where(low > high, most, high)
    expected, tolerance = np.where(deviant, (low + high) / 2, expected), np.where(deviant, (high - low) / 2, tolerance)

    # A broken relation shows on both of its sides. The blame goes to the side that also left its own past, and
    # away from an ordinary value of which the others ask the impossible.
    impossible = np.fmax(np.maximum(least - related, related - most), 0) * ((least <= values) & (values <= most))
    deviations = np.sqrt(terms[0] + terms[1] / (1 + 10 * impossible) ** 2) * (1 + terms[0] ** 0.25)
    # Compressed, or one signal that is thousands of errors out would hide the others that moved with it.
    return np.log1p(deviations / (WIDE**2 * (1 + WIDE))), expected, tolerance

"""Robust statistics of features, which every detector shares."""

import numpy as np

from monitoring.engine.features import Feature
from monitoring.engine.frame import LARGEST
from monitoring.engine.times import Floats

FAR = 1e6
"""Standardised values are clipped here: further away is no more telling, and squares must stay finite."""

DIGITAL_FLOORS = {"on": 0.02, "changes": 0.25}
UNSURE = ("last", "slope")


def quantile(values: Floats, share: float) -> Floats:
    """Of each column, skipping NaN; 0 for an empty one. Many times faster than `np.nanquantile`."""
    ordered = np.sort(values.T, axis=1)
    position = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0) * share
    columns = np.arange(len(ordered))
    low, high = ordered[columns, np.floor(position).astype(int)], ordered[columns, np.ceil(position).astype(int)]
    return np.nan_to_num(low + (high - low) * (position % 1))


def root_mean_square(values: Floats) -> Floats:
    present = ~np.isnan(values)
    return np.sqrt(np.square(values).sum(axis=0, dtype=float, where=present) / np.maximum(present.sum(axis=0), 1))


def without_wild(values: Floats) -> Floats:
    """Blank the odd value that is ten times further out than any other, or it would set its feature's scale."""
    centre = quantile(values, 0.5)
    distance = np.abs(values - centre)
    usual = quantile(distance, 1 - max(0.001, 3 / len(values)))
    return np.where(distance > np.where(usual > 0, 10 * usual, 1e3 * (1 + np.abs(centre))), np.nan, values)


def standardisation(values: Floats, features: tuple[Feature, ...]) -> tuple[Floats, Floats, Floats]:
    """Each feature's centre and scale, and its noise floor in units of that scale."""
    centre = quantile(values, 0.5)
    deviation, roughness = root_mean_square(values - centre), root_mean_square(np.diff(values, axis=0))
    # Few instruments are good to a thousandth of their reading, unless a signal's own steady noise shows it.
    smoothness = np.divide(deviation, roughness, out=np.ones_like(centre), where=roughness > 0).clip(max=FAR)
    accuracy = np.where(
        deviation > 0, np.minimum(1e-3 * np.abs(centre), deviation * smoothness**2), 1e-4 * np.abs(centre)
    )
    floor = np.maximum(0.02 * deviation, accuracy)
    column = {feature: index for index, feature in enumerate(features)}
    for index, (signal, statistic) in enumerate(features):
        least = DIGITAL_FLOORS.get(statistic, 0.0)
        if (mean := column.get(Feature(signal, "mean"))) is not None:
            least = floor[mean]
        if (spread := column.get(Feature(signal, "spread"))) is not None:
            # A last value or a slope rests on few readings, and is as unsure as they are scattered.
            least = max(least, np.hypot(centre[spread], deviation[spread]) * (0.5 if statistic in UNSURE else 0.02))
        floor[index] = max(max(floor[index], least) or 1e-6, 1 / LARGEST)
    scale = np.maximum(deviation, floor)
    return centre, scale, floor / scale

"""Robust statistics of features, which every detector shares."""

import numpy as np

from monitoring.engine.times import Floats

FAR = 1e6
"""Standardised values are clipped here: further away is no more telling, and squares must stay finite."""


def quantile(values: Floats, share: float) -> Floats:
    """Of each column, skipping NaN; 0 for an empty one. Many times faster than `np.nanquantile`."""
    ordered = np.sort(values.T, axis=1)
    position = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0) * share
    columns = np.arange(len(ordered))
    low, high = ordered[columns, np.floor(position).astype(int)], ordered[columns, np.ceil(position).astype(int)]
    return np.nan_to_num(low + (high - low) * (position % 1))


def root_mean_square(values: Floats) -> Floats:
    present = ~np.isnan(values)
    return np.sqrt(np.square(values).sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1))


def standardisation(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each feature's centre and scale, and its noise floor in units of that scale."""
    centre = quantile(values, 0.5)
    distance = np.abs(values - centre)
    # One wild reading in training must not set the scale.
    bound = 10 * quantile(distance, 0.99)
    deviation = root_mean_square(np.minimum(distance, np.where(bound > 0, bound, np.inf)))
    floor = np.maximum(0.01 * deviation, 3e-4 * np.abs(centre))
    floor[floor == 0] = 1e-3
    scale = np.maximum(deviation, floor)
    return centre, scale, floor / scale

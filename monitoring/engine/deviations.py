"""Which features an episode is about. A deviation is where to look, not a cause."""

import numpy as np

from monitoring.engine.times import Floats

ONSET = 2  # windows after which one counts for half as much as the first


def window_shares(deviations: Floats) -> Floats:
    """Each feature's share of its window's deviation."""
    deviations = np.nan_to_num(deviations).astype(np.float64)
    return deviations / np.maximum(deviations.sum(axis=1, keepdims=True), 1e-300)


def blame(scores: Floats, deviations: Floats) -> Floats:
    """Each feature's weight in one episode; the weights sum to 1, or are all 0 if nothing deviates.

    Early windows count for more, because a faulty signal soon spoils the forecasts of its neighbours.
    """
    weights = (np.log1p(np.nan_to_num(scores)) ** 2 / (ONSET + np.arange(len(scores)))) @ window_shares(deviations)
    return weights / (weights.sum() or 1)

"""Trends: the features whose baseline has left that of training, after allowing for the others.

One drifting feature shifts the relations of all that move with it. So the likeliest is set aside first, and the rest
are judged without it, as in forward selection.
"""

from dataclasses import dataclass

import numpy as np

from monitoring.engine import constants
from monitoring.engine.constants import BASELINE_PERIODS, MOST_TRENDING, TREND_CLOSES, TREND_OPENS
from monitoring.engine.detectors.forecast.baseline import median_period, steady_drift
from monitoring.engine.features import State
from monitoring.engine.scaling import block_statistics, column_means, root_mean_square
from monitoring.engine.times import Floats, Mask

WINDOW_SHARE = 0.5  # of the covariance of single windows, which is added to that of the daily levels
UNKNOWN = 1e6  # the variance of a level that was not measured
LEAST_SUSPICION = 0.1  # added to each feature's, so that any can be chosen
INCUMBENCY = 4.0  # times as suspect, for a feature that is trending already
LEAST_PRECISION_LEFT = 0.3  # of its precision, for a feature to be judged once others are set aside
SPILL = 0.3  # of a feature's first residual, which it must still exceed once others are set aside
OLDER_SHARE = 0.1  # of its weight, for a feature that was trending before the latest one joined


@dataclass(frozen=True)
class SlowRelations:
    """How the daily levels of one group of features move together. Noise and lags, which loosen the relations
    between single windows, average out of these, so they hold far into seasons that training did not see."""

    mean: Floats
    precision: Floats

    def isolate(
        self, levels: Floats, least: Floats, suspicion: Floats, trending: Mask, absent: Mask, drivers: Mask
    ) -> tuple[Floats, Floats]:
        """The offsets of the features that explain the drift of `levels` (period × feature), and their sizes in
        scales of at least `least`; 0 for the others."""
        precision = self.precision
        if absent.any():
            precision = np.linalg.inv(np.linalg.inv(precision) + np.diag(UNKNOWN * absent)).astype(float)
        moves = levels - self.mean
        gradients = moves @ precision
        gradient = median_period(gradients)
        offsets, errors = np.zeros((2, len(least)))

        def suspects(of: Floats) -> list[int]:
            return self.select(precision.copy(), of.copy(), suspicion, trending, drivers)

        if not (chosen := suspects(gradient)):
            return offsets, errors
        covariance = np.linalg.inv(precision[np.ix_(chosen, chosen)])
        offsets[chosen], errors[chosen] = covariance @ gradient[chosen], np.sqrt(covariance.diagonal())
        explained = median_period(moves) - offsets
        sizes = np.abs(offsets) / np.hypot(np.maximum(errors, least), constants.EXTRAPOLATION_ERROR * explained)
        if (sizes[~trending] > TREND_OPENS).any():
            # Different faults on different days can move a median too, so a new trend must be suspected on most days.
            days = np.bincount(np.array([j for each in gradients for j in suspects(each)], int), minlength=len(sizes))
            sizes[~trending & (days <= BASELINE_PERIODS // 2)] = 0
        # That median is days old. So the offsets are those of the last three periods, carried on by two of steady wear.
        by_period = gradients[:, chosen] @ covariance
        offsets[chosen] = np.sort(by_period[-3:], axis=0)[1] + 2 * steady_drift(by_period)
        return offsets, sizes

    def select(
        self, precision: Floats, gradient: Floats, suspicion: Floats, trending: Mask, drivers: Mask
    ) -> list[int]:
        """Set the likeliest feature aside, in place, until the rest agree with one another."""
        diagonal, chosen = self.precision.diagonal(), list[int]()
        # Setting a feature aside never undoes quite all that it did to its neighbours.
        bar = np.maximum(np.where(trending, TREND_CLOSES, TREND_OPENS), SPILL * np.abs(gradient) / np.sqrt(diagonal))
        # One that is trending already stays the suspect, or the blame would flicker.
        prior = (suspicion + LEAST_SUSPICION) * np.where(trending, INCUMBENCY, 1)
        while len(chosen) < MOST_TRENDING:
            own = np.maximum(precision.diagonal(), 1e-12 * diagonal)
            squares = gradient**2 / own
            # A feature that was predicted only by those set aside or absent, as weather may be, cannot be judged.
            suspect = (squares > bar**2) & (own > LEAST_PRECISION_LEFT * diagonal) & ~drivers
            if not suspect.any():
                break
            chosen.append(best := int(np.argmax(suspect * squares * prior)))
            gradient -= precision[best] * gradient[best] / own[best]
            precision -= np.outer(precision[best], precision[best]) / own[best]
        return chosen


def fit(levels: Floats, window_precision: Floats) -> SlowRelations:
    """The covariance of the blocks' means, widened to that of seasons. A few blocks show only a few of the ways in
    which features move together, so that of single windows is added."""
    mean = column_means(levels)
    moves = np.nan_to_num(block_statistics(levels).means - mean)
    covariance = constants.TREND_SPREADS**2 * moves.T @ moves / len(moves)
    covariance += WINDOW_SHARE * np.linalg.inv(window_precision)
    return SlowRelations(mean, np.linalg.inv(covariance).astype(float))


def start(width: int) -> State:
    return {
        "trend_sizes": np.zeros(width),
        "trend_offsets": np.zeros(width),
        "trend_ages": np.zeros(width),  # periods for which each feature has been trending
        "trend_counts": np.zeros(2 * BASELINE_PERIODS),  # of trending features, in the last periods
    }


def suspicion(values: Floats, forecast_error: Floats, floor: Floats) -> Floats:
    """How much better each feature is forecast with the others' past than with its own alone (Granger's measure).

    Of two that disagree, the one that follows the other is likelier to be wearing than the weather or the load is.
    """
    centred = values - column_means(values)
    variance = root_mean_square(centred) ** 2
    own_error = variance - column_means(centred[1:] * centred[:-1]) ** 2 / np.maximum(variance, 1e-12)
    return np.log(np.maximum(np.maximum(own_error, floor**2) / forecast_error**2, 1))


def update(offsets: Floats, sizes: Floats, state: State) -> bool:
    """Record a period's findings. Returns whether a further feature has joined, after some days in which none did."""
    trending = sizes > np.where(state["trend_ages"] > 0, TREND_CLOSES, TREND_OPENS)
    counts = state["trend_counts"]
    settled = counts[-BASELINE_PERIODS:].max() <= counts[:-BASELINE_PERIODS].max()
    state["trend_ages"] = np.where(trending, state["trend_ages"] + 1, 0)
    state["trend_sizes"], state["trend_offsets"] = sizes * trending, offsets * trending
    state["trend_counts"] = np.append(counts[1:], trending.sum())
    return bool(settled and trending.sum() > counts.max())


def deviations(state: State) -> Floats:
    """Each feature's part in the trend, with those that joined last in front."""
    ages = state["trend_ages"]
    newest = ages <= ages.min(where=ages > 0, initial=np.inf) + BASELINE_PERIODS
    return np.log1p(state["trend_sizes"]) * np.where(newest, 1, OLDER_SHARE)

"""Two linear models of each feature: its relation to the others in the same window, and a forecast from the last.

Training windows are cross-fitted: each is judged by a fit that left out its stretch of time, as new windows will be.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitoring.engine.constants import FOLDS, RIDGE, SHRINKAGE
from monitoring.engine.times import Floats, Mask

UNKNOWN = 4.0  # the variance of a standardised predictor that did not arrive, taken generously


@dataclass(frozen=True)
class Regression:
    """The models of one group of features.

    Where something was missing, each fills in the residuals' `widening`: how many times their usual error they then
    have. So a dead sensor widens its neighbours' ranges, and no more.
    """

    mean: Floats
    precision: Floats  # the inverse of the covariance
    coefficients: Floats  # of the forecast: predictor × feature, and a last row of intercepts
    error: Floats  # of the forecast

    @cached_property
    def relation_weights(self) -> Floats:
        return self.precision / self.precision.diagonal()

    def relation(self, values: Floats, usual: Floats, widening: Floats) -> Floats:
        """Each value less what the others imply. Missing ones are integrated out, about their `usual` offsets."""
        moves, diagonal, blank = values - self.mean, self.precision.diagonal(), np.isnan(values)
        residuals = moves @ self.relation_weights
        for rows in rows_by_pattern(blank):
            missing = blank[rows[0]]
            shared = self.precision[missing]
            implied = np.linalg.solve(shared[:, missing], shared)
            known = np.where(missing, 0, moves[rows] - usual)
            known[:, missing] = -known @ implied.T
            left = np.where(missing, diagonal, diagonal - np.einsum("ij,ij->j", shared, implied))
            variance = diagonal / np.maximum(left, 1e-12 * diagonal)
            about_usual = np.where(missing, np.nan, known @ self.relation_weights * variance)
            residuals[rows] = about_usual + usual @ self.relation_weights
            # Doubled, because what a missing feature leaves unexplained is often slow, and does not average out.
            widening[rows] = 2 * np.sqrt(variance) - 1
        return residuals

    def forecast(self, values: Floats, predictors: Floats, usual: Floats, widening: Floats) -> Floats:
        """Each value less its forecast. There is none for a feature that was missing in the window before."""
        slopes, blank = self.coefficients[:-1], np.isnan(predictors)
        forecasts = predictors @ slopes
        if blank.any():
            rows = np.flatnonzero(blank.any(axis=1))
            filled = np.where(blank[rows], self.mean + usual, predictors[rows])
            forecasts[rows] = np.where(blank[rows], np.nan, filled @ slopes)
            widening[rows] = np.sqrt(1 + UNKNOWN * (blank[rows] @ slopes**2) / self.error**2)
        forecasts += self.coefficients[-1]
        return values - forecasts


def rows_by_pattern(blank: Mask) -> Iterable[list[int]]:
    """The rows that lack something, grouped by what they lack."""
    patterns: dict[bytes, list[int]] = {}
    if not blank.any():
        return []
    for row in np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1)).tolist():
        patterns.setdefault(blank[row].tobytes(), []).append(row)
    return patterns.values()


def fit(values: Floats, straightened: Floats, predictors: Floats, floor: Floats) -> tuple[Regression, Floats, Floats]:
    """The models, and their cross-fitted forecast and relation residuals, each divided by its widening.

    The relations are those of `straightened`: the values without the bends and lags of the operating point.
    """
    rows = complete(values)
    paired = rows & complete(predictors)
    present, past, targets = design(straightened, rows), design(predictors, paired), design(values, paired)
    stretches = folds(rows)
    products = (present, present), (past, past), (past, targets), (targets, targets)
    moments = np.array([[left[own].T @ right[own] for left, right in products] for own in stretches])
    total, usual = moments.sum(axis=0), np.zeros(len(floor))
    forecast, relation = np.empty((2, *values.shape))
    for stretch, own in zip(stretches, moments, strict=True):
        others = solve(total - own, floor)
        widening = np.ones((2, *values[stretch].shape))
        forecast[stretch] = others.forecast(values[stretch], predictors[stretch], usual, widening[0]) / widening[0]
        relation[stretch] = others.relation(straightened[stretch], usual, widening[1]) / widening[1]
    return solve(total, floor), forecast, relation


def design(values: Floats, rows: Mask) -> Floats:
    """The values and a last column of ones; 0 where a value is missing, and outside the rows."""
    result = np.ones((len(values), values.shape[1] + 1))
    result[:, :-1] = values
    result[np.isnan(result)] = result[~rows] = 0
    return result


def solve(moments: Floats, floor: Floats) -> Regression:
    """From the sums of products that `fit` lists."""
    present, past, cross, targets = moments
    count, pairs = max(present[-1, -1], 1), max(past[-1, -1], 1)
    mean = present[-1, :-1] / count
    covariance = present[:-1, :-1] / count - np.outer(mean, mean)
    precision = np.linalg.inv(covariance + np.diag(floor**2 + SHRINKAGE * covariance.diagonal()))
    penalty = np.diag(np.append(pairs * (floor**2 + RIDGE), 1e-9))
    coefficients = np.linalg.solve(past + penalty, cross[:, :-1])
    unexplained = targets.diagonal()[:-1] - np.einsum("ij,ij->j", coefficients, cross[:, :-1])
    error = np.sqrt(np.maximum(unexplained / pairs, floor**2))
    return Regression(mean, precision.astype(float), coefficients.astype(float), error)


def folds(rows: Mask) -> list[slice]:
    """Stretches of time that hold equal numbers of the rows."""
    edges = [0, *np.searchsorted(np.cumsum(rows), np.arange(1, FOLDS) * rows.sum() / FOLDS), len(rows)]
    return list(map(slice, edges[:-1], edges[1:]))


def complete(values: Floats) -> Mask:
    """The rows to fit on: those that lack nothing, or if they are too few, those that lack no more than is usual."""
    lacking = np.isnan(values).sum(axis=1)
    some = lacking < values.shape[1]
    return some & (lacking <= np.sort(lacking[some])[some.sum() // 2]) if some.any() else some

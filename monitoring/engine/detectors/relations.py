"""Each feature against the others: a linear forecast from the last window, then what the present one adds to it.

Training windows are cross-fitted: each is judged by a fit that left out its stretch of time, as new windows will be.
"""

from collections.abc import Iterator

import numpy as np

from monitoring.engine.detectors.contract import Weights
from monitoring.engine.times import Floats, Mask, Times

FOLDS = 8
LARGEST_GROUP = 96  # features that are related to one another; cost and size then grow in step with their number
UNKNOWN = 4.0  # the variance of a standardised value that did not arrive, taken generously


def group(values: Floats) -> Times:
    """Each feature's group. Features that move together are kept together."""
    count, width = values.shape
    groups = -(-width // int(np.clip(count // 3, 8, LARGEST_GROUP)))
    member = np.zeros(width, np.int64)
    if groups > 1:
        sample = np.nan_to_num(values[:: count // 2000 + 1]).astype(np.float32)
        sample -= sample.mean(axis=0)
        sample /= np.linalg.norm(sample, axis=0) + 1e-12
        likeness, nearest = np.abs(sample.T @ sample), np.zeros(width)
        for place in range(width):  # Prim's order, which finishes one cluster before it starts another
            chosen = nearest.argmax()
            member[chosen] = place * groups // width
            nearest[chosen] = -1
            nearest = np.where(nearest < 0, -1, np.maximum(nearest, likeness[chosen]))
    return member


def groups(weights: Weights) -> Iterator[tuple[int, Times]]:
    return ((index, np.flatnonzero(weights["group"] == index)) for index in range(weights["group"].max() + 1))


def folds(rows: Mask) -> list[slice]:
    """Stretches of time that hold equal numbers of the rows."""
    edges = [0, *np.searchsorted(np.cumsum(rows), np.arange(1, FOLDS) * rows.sum() / FOLDS), len(rows)]
    return list(map(slice, edges[:-1], edges[1:]))


def fit_forecast(weights: Weights, values: Floats, before: Floats, floor: Floats) -> Floats:
    """Ridge regression on the window before, with the noise floor as its penalty. Returns cross-fitted residuals."""
    residuals = np.empty_like(values)
    for index, columns in groups(weights):
        targets, inputs = values[:, columns], before[:, columns]
        rows = complete(targets) & complete(inputs)
        inputs = np.column_stack([np.nan_to_num(inputs), np.ones(len(inputs))])
        used, known = inputs * rows[:, None], np.nan_to_num(targets)
        gram = used.T @ used + np.diag(np.append((rows.sum() + 1) * floor[columns] ** 2, 1e-9))
        moment = used.T @ known
        weights[f"forecast.{index}"] = np.linalg.solve(gram, moment)
        for fold in folds(rows):
            others = np.linalg.solve(gram - used[fold].T @ used[fold], moment - used[fold].T @ known[fold])
            residuals[fold, columns] = targets[fold] - inputs[fold] @ others
    return residuals


def forecast(weights: Weights, before: Floats) -> Floats:
    known, result = np.where(np.isnan(before), 0, before), np.empty_like(before)
    for index, columns in groups(weights):
        coefficients = weights[f"forecast.{index}"]
        result[:, columns] = known[:, columns] @ coefficients[:-1] + coefficients[-1]
    return result


def fit_surprise(weights: Weights, name: str, residuals: Floats, before: Floats, floor: Floats) -> Floats:
    """Learn how the residuals vary together, and keep that under `name`. Returns cross-fitted surprises."""
    surprises = np.empty_like(residuals)
    for index, columns in groups(weights):
        own, inputs = residuals[:, columns], before[:, columns]
        rows = complete(own) & complete(inputs)
        used = np.nan_to_num(own) * rows[:, None]
        scatter, noise = used.T @ used, np.diag(floor[columns] ** 2)
        covariance = scatter / max(rows.sum(), 1) + noise
        weights[f"{name}.{index}"] = np.array([covariance, np.linalg.inv(covariance)])
        for fold in folds(rows):
            covariance = (scatter - used[fold].T @ used[fold]) / max(rows.sum() - rows[fold].sum(), 1) + noise
            fitted = weights[f"forecast.{index}"], covariance, np.linalg.inv(covariance).astype(float)
            surprises[fold, columns] = condition(own[fold], np.isnan(inputs[fold]), *fitted)[0]
    return surprises


def surprise(weights: Weights, name: str, residuals: Floats, before: Floats) -> Floats:
    """Two matrices: what the other residuals leave unexplained of each, in its usual errors, and that error."""
    result = np.empty((2, *residuals.shape))
    for index, columns in groups(weights):
        fitted = weights[f"forecast.{index}"], *weights[f"{name}.{index}"]
        result[0][:, columns], result[1][:, columns] = condition(
            residuals[:, columns], np.isnan(before[:, columns]), *fitted
        )
    return result


def condition(
    residuals: Floats, unknown: Mask, coefficients: Floats, covariance: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """`unknown` marks what the forecast had to do without. Like missing values, those are integrated out, not filled
    in: a dead sensor widens its neighbours' ranges, and no more."""
    missing = np.isnan(residuals) | unknown  # a signal's first window after a silence is often only a part of one
    known = np.where(missing, 0, residuals)
    scaled, variances = known @ precision, np.tile(1 / precision.diagonal(), (len(known), 1))
    patterns: dict[bytes, list[int]] = {}
    for row in np.flatnonzero((missing | unknown).any(axis=1)).tolist():
        patterns.setdefault(missing[row].tobytes() + unknown[row].tobytes(), []).append(row)
    for rows in patterns.values():
        lost = coefficients[:-1][unknown[rows[0]]]
        widened = np.linalg.inv(covariance + UNKNOWN * lost.T @ lost + np.diag(1e9 * missing[rows[0]]))
        scaled[rows], variances[rows] = known[rows] @ widened, 1 / widened.diagonal()
    errors = np.sqrt(variances)
    return np.where(missing, np.nan, scaled * errors), errors


def complete(values: Floats) -> Mask:
    """The rows to fit on: those that lack nothing, or if they are too few, those that lack no more than is usual."""
    lacking = np.isnan(values).sum(axis=1)
    some = lacking < values.shape[1]
    return some & (lacking <= np.sort(lacking[some])[some.sum() // 2]) if some.any() else some

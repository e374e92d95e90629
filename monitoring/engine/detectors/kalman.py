"""A Kalman filter (Kalman, 1960), as the paper's classical baseline."""

from itertools import product

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.detectors.contract import Training
from monitoring.engine.detectors.forecast.forecaster import Forecaster
from monitoring.engine.features import State
from monitoring.engine.scaling import root_mean_square
from monitoring.engine.times import Floats, Times

DAMPING = 0.9
HORIZON = 64  # windows of a gap over which the filter is run on; by then its trend has died away
NOISES = list(product((1e-3, 3e-2, 1, 100), (0, 1e-3, 0.1, 10)))  # of level and trend, over that of a measurement
JUMP = 5.0  # usual errors at which the filter starts afresh; creeping after a step, it would long trail its end


class Kalman(Forecaster):
    """Each feature is a level with a damped trend, seen through noise. The noises are those that forecast it best
    in training, and the filters' forecasts take the last window's place in the shared linear forecast."""

    def prepare(self, training: Training) -> State:
        values, gaps = training.values, np.zeros(len(training.values), np.int64)
        width, errors = values.shape[1], []
        for noise in NOISES:
            forecasts = track(values, gaps, np.tile(noise, (width, 1)), np.full(width, np.inf), unsure(width))
            errors.append(root_mean_square((values - forecasts)[1:]))
        self.weights["process_noise"] = np.array(NOISES)[np.argmin(errors, axis=0)]
        self.weights["jump"] = JUMP * np.maximum(np.min(errors, axis=0), training.floor)
        return {"belief": unsure(width)}

    def start(self) -> State:
        return super().start() | {"belief": unsure(self.feature_count)}

    def predictors(self, values: Floats, gaps: Times, state: State) -> Floats:
        forecasts = track(values, gaps, self.weights["process_noise"], self.weights["jump"], state["belief"])
        return np.where(np.isnan(super().predictors(values, gaps, state)), np.nan, forecasts)


def unsure(width: int) -> Floats:
    """For each feature: level, trend, their variances and their covariance."""
    return np.tile([0.0, 0.0, 1e4, 0.0, 0.0], (width, 1))


@compiled
def track(values: Floats, gaps: Times, noise: Floats, jump: Floats, belief: Floats) -> Floats:
    """One-step forecasts. `belief` is carried forward in place."""
    forecasts = np.empty(values.shape)
    for t in range(values.shape[0]):
        for j in range(values.shape[1]):
            level, trend, p, q, r = belief[j]
            for _ in range(min(gaps[t], HORIZON) + 1):
                level, trend = level + trend, DAMPING * trend
                p, q, r = p + 2 * r + q + noise[j, 0], DAMPING**2 * q + noise[j, 1], DAMPING * (r + q)
            forecasts[t, j] = level
            step = values[t, j] - level
            if abs(step) > jump[j] * np.sqrt(1 + gaps[t]):
                level, trend, p, q, r = values[t, j], 0.0, 1.0, noise[j, 1], 0.0
            elif not np.isnan(step):
                step /= p + 1
                level, trend = level + p * step, trend + r * step
                p, q, r = p / (p + 1), q - r * r / (p + 1), r / (p + 1)
            belief[j, 0], belief[j, 1], belief[j, 2], belief[j, 3], belief[j, 4] = level, trend, p, q, r
    return forecasts

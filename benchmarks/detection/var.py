"""A vector autoregression: the plain baseline that the detectors must beat."""

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Detector, Training
from monitoring.engine.features import Scored, State
from monitoring.engine.scaling import root_mean_square
from monitoring.engine.times import Floats, Times

LAGS = 3


class VectorAutoregression(Detector):
    """A ridge forecast of all features from their last three windows. The score is the size of its scaled errors."""

    def fit(self, training: Training) -> Floats:
        values = training.values
        past, targets = self.past(values, self.start(values.shape[1]))[training.fitted], values[training.fitted]
        gram = past.T @ past + 1e-3 * len(past) * np.eye(past.shape[1])
        self.weights["coefficients"] = np.linalg.solve(gram, past.T @ np.nan_to_num(targets))
        errors = targets - past @ self.weights["coefficients"]
        self.weights["error"] = np.maximum(root_mean_square(errors), training.floor)
        return np.where(training.held_out, self.score(values, training.ticks, self.start()).scores, np.nan)

    def start(self, features: int = 0) -> State:
        return {"recent": np.zeros((LAGS, features or len(self.weights["error"])))}

    def past(self, values: Floats, state: State) -> Floats:
        known = np.vstack([state["recent"], np.nan_to_num(values)])
        state["recent"] = known[-LAGS:]
        return np.hstack([*(known[lag : lag + len(values)] for lag in range(LAGS)), np.ones((len(values), 1))])

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        expected, error = self.past(values, state) @ self.weights["coefficients"], self.weights["error"]
        squares = np.nan_to_num(((values - expected) / error) ** 2)
        return Scored(np.sqrt(squares.sum(axis=1)), squares, expected, np.full(values.shape, WIDE * error), state)

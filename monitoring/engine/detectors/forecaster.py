"""The scoring that every forecasting detector shares. They differ only in how they predict the next window."""

import numpy as np

from monitoring.engine.detectors import expectations, levels, relations, views
from monitoring.engine.detectors.contract import Detector, Training
from monitoring.engine.detectors.scaling import root_mean_square
from monitoring.engine.features import Scored, State
from monitoring.engine.times import BEGINNING, Floats, Times

LONGEST_GAP = 1_000_000  # windows; it also stands for the time before the first


class Forecaster(Detector):
    """Predicts each window linearly from the last. Subclasses change what it predicts from, or correct it."""

    least_unit = 2.0

    def fit(self, training: Training) -> Floats:
        values, floor, weights = training.values, training.floor, self.weights
        weights |= levels.fit(values, floor) | {"group": relations.group(values)}
        weights["range"] = np.array([np.fmin.reduce(values) - floor, np.fmax.reduce(values) + floor])
        state = Forecaster.start(self) | self.prepare(training)
        gaps, before = self.recall(values, training.ticks, state)
        residuals = relations.fit_forecast(weights, values, before, floor)
        weights["error"] = np.maximum(root_mean_square(residuals), floor)
        trials = self.learn(training, before, residuals)
        del before, residuals
        views.fit(weights, values, gaps, trials, floor)
        weights["size"] /= weights.get("emphasis", 1)
        scores = np.full(len(values), np.nan)
        for surprises, unseen in trials:
            for rows, seen in views.replay(weights, values, gaps, surprises):
                np.fmax(scores[rows], views.score(weights, seen)[0], out=scores[rows], where=unseen[rows])
        return scores

    def start(self) -> State:
        width = len(self.weights["group"])
        last = {"tick": np.array([BEGINNING]), "last": np.full(width, np.nan)}
        return last | levels.start(self.weights) | views.start(width)

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        gaps, before = self.recall(values, ticks, state)
        own = levels.expect(self.weights, values, gaps, state)
        residuals = values - relations.forecast(self.weights, before)
        surprises, errors = self.surprise(values, before, residuals, state)
        scores, terms, first = views.score(self.weights, views.look(self.weights, values, own, surprises, state))
        related = values - surprises * errors  # what the other features imply for each
        healthy = expectations.healthy(self.weights, own)
        deviations = expectations.deviations(terms, surprises, values, related, healthy)
        return Scored(
            scores, deviations, *expectations.ranges(self.weights, first, own, related, errors, healthy), state
        )

    def recall(self, values: Floats, ticks: Times, state: State) -> tuple[Times, Floats]:
        """How many windows were skipped before each, and what it is forecast from."""
        gaps = np.clip(np.diff(ticks, prepend=state["tick"]) - 1, 0, LONGEST_GAP)
        state["tick"] = ticks[-1:].copy()
        before = self.predictors(values, gaps, state)
        before[gaps > 0] = np.nan
        return gaps, before

    def prepare(self, training: Training) -> State:
        """Fit whatever `predictors` needs, and return its first state."""
        return {}

    def predictors(self, values: Floats, gaps: Times, state: State) -> Floats:
        """For each window, one number a feature that was known before it."""
        before = np.vstack([state["last"], values[:-1]])
        state["last"] = values[-1].copy()
        return before

    def learn(self, training: Training, before: Floats, residuals: Floats) -> list[views.Trial]:
        """Fit `surprise`. Returns a trial for each forecast that it may use; the score is calibrated on the worst."""
        surprises = relations.fit_surprise(self.weights, "linear", residuals, before, training.floor)
        return [views.Trial(surprises, training.fitted | training.held_out)]

    def surprise(self, values: Floats, before: Floats, residuals: Floats, state: State) -> Floats:
        return relations.surprise(self.weights, "linear", residuals, before)

"""A network that predicts what the linear forecast leaves. It counts only for features where it clearly wins."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from monitoring.engine.detectors import relations
from monitoring.engine.detectors.contract import Training, blocks
from monitoring.engine.detectors.forecaster import Forecaster
from monitoring.engine.detectors.views import Trial
from monitoring.engine.features import Scored, State
from monitoring.engine.times import Floats, Mask, Times

if TYPE_CHECKING:
    from torch import nn

WIDTH = 32
CLIP = 5.0  # on inputs: a network says anything at all about values that it never saw
FEWEST_WINDOWS = 750  # on fewer, a network seldom wins, and is not worth the wait for torch
MARGIN, SETTLING = 0.1, 8  # how far past the training range it is relied on, and how soon again after it was not
LEAST_GAIN, LEAST_CERTAINTY = 0.1, 3.0  # of the held-out squared error; standard errors of that gain
BATCH, ADAPTATION_RATE = 32, 0.05
ADAPTATION_LIMIT = 1.5  # in calibrated units; frozen at training, so that no threshold can change a score


class Neural(Forecaster):
    """Options: `network` is "auto", "always" or "never"; `class_weight` is the weight of reviewers' labels in the
    loss; `adapt` lets the last layer go on learning from ordinary windows."""

    defaults = {"network": "auto", "class_weight": 0.1, "adapt": False}

    @abstractmethod
    def encoder(self, inputs: int) -> "nn.Module":
        """A torch module from batch × time × input to batch × time × WIDTH, which sees nothing later than its time."""

    @abstractmethod
    def encode(self, inputs: Floats, state: State) -> Floats:
        """The same with the trained weights, for one stream. What it must remember, it adds to `state`."""

    def learn(self, training: Training, before: Floats, residuals: Floats) -> list[Trial]:
        [linear] = super().learn(training, before, residuals)
        if not self.worth_training(training):
            return [linear]
        from monitoring.engine.detectors.training import train

        weights, held_out = self.weights, training.held_out
        values, targets = self.with_faults(training, residuals)
        inputs, targets = self.inputs(values, targets, np.float32), (targets / weights["error"]).astype(np.float32)
        encoder = self.encoder(inputs.shape[1])
        weights |= train(encoder, inputs, targets, training, self.options["class_weight"], ahead=1)
        del inputs, targets
        weights["trusted"] = np.ones(residuals.shape[1])
        corrected, sure, state = np.empty_like(residuals), np.empty_like(held_out), self.start_network()
        for rows in blocks(*residuals.shape):
            corrected[rows], sure[rows] = self.correct(training.values[rows], before[rows], residuals[rows], state)
        if self.options["network"] == "auto":
            weights["trusted"] *= clearly_smaller(corrected[held_out & sure], residuals[held_out & sure])
        if not weights["trusted"].any() and not self.options["adapt"]:
            for name in [name for name in weights if name.startswith(("encoder.", "head."))]:
                del weights[name]
            return [linear]
        np.copyto(corrected, residuals, where=weights["trusted"] == 0)
        surprises = relations.fit_surprise(weights, "neural", corrected, before, training.floor)
        np.copyto(surprises, linear.surprises, where=~sure[:, None])
        return [linear, Trial(surprises, held_out)]

    def worth_training(self, training: Training) -> bool:
        if self.options["network"] != "auto":
            return self.options["network"] == "always"
        labelled = (training.confirmed | training.benign).any()
        return bool(self.options["adapt"] or labelled or training.fitted.sum() >= FEWEST_WINDOWS)

    def surprise(self, values: Floats, before: Floats, residuals: Floats, state: State) -> Floats:
        if not self.has_network:
            return super().surprise(values, before, residuals, state)
        corrected, sure = self.correct(values, before, residuals, state)
        result = relations.surprise(self.weights, "neural", corrected, before)
        if not sure.all():
            result[:, ~sure] = relations.surprise(self.weights, "linear", residuals[~sure], before[~sure])
        return result

    def with_faults(self, training: Training, residuals: Floats) -> tuple[Floats, Floats]:
        """The values and residuals with the confirmed faults put back, for the class loss to see."""
        if not training.confirmed.any():
            return training.values, residuals
        values = training.values.copy()
        values[training.confirmed] = training.faults
        before = self.recall(values, training.ticks, Forecaster.start(self))[1]
        faulty = values - relations.forecast(self.weights, before)
        return values, np.where(training.confirmed[:, None], faulty, residuals)

    def fit(self, training: Training) -> Floats:
        scores = super().fit(training)
        if self.options["adapt"] and self.has_network:
            top = np.nanquantile(np.where(training.confirmed, np.nan, scores), 0.99)
            self.weights["adaptation_limit"] = np.array(ADAPTATION_LIMIT * top)
        return scores

    @property
    def has_network(self) -> bool:
        return "head.out.weight" in self.weights

    def start(self) -> State:
        return super().start() | (self.start_network() if self.has_network else {})

    def start_network(self) -> State:
        state = {"hidden": np.zeros(WIDTH), "count": np.zeros(1, np.int64), "settled": np.zeros(1, np.int64)}
        if "adaptation_limit" in self.weights:
            shape = WIDTH + 1, len(self.weights["error"])
            state |= {"adjustment": np.zeros(shape), "pending": np.zeros(shape)}
        return state

    def inputs(self, values: Floats, residuals: Floats, precision: type = np.float64) -> Floats:
        inputs: Floats = np.hstack([values, residuals / self.weights["error"]], dtype=precision)
        inputs[np.isnan(inputs)] = 0
        return inputs.clip(-CLIP, CLIP, out=inputs)

    def head(self, hidden: Floats) -> tuple[Floats, Floats]:
        """The paper's projection f: its inner layer, and its output."""
        basis = np.maximum(hidden @ self.weights["head.in.weight"].T + self.weights["head.in.bias"], 0)
        return basis, basis @ self.weights["head.out.weight"].T + self.weights["head.out.bias"]

    def correct(self, values: Floats, before: Floats, residuals: Floats, state: State) -> tuple[Floats, Mask]:
        """The residuals less the network's forecast, and the windows for which it can be relied on: those that
        follow SETTLING windows with nothing missing or beyond the training range."""
        weights = self.weights
        hidden = np.vstack([state["hidden"], self.encode(self.inputs(values, residuals), state)])
        state["hidden"] = hidden[-1].copy()
        basis, correction = self.head(hidden[:-1])
        correction *= weights["trusted"]
        count = state["count"] + np.arange(len(values))
        low, high = weights["range"]
        strange = ~(np.abs(before - (low + high) / 2) <= (0.5 + MARGIN) * (high - low)).all(axis=1)
        settled = np.maximum(np.maximum.accumulate(np.where(strange, count + SETTLING, 0)), state["settled"])
        sure = count >= settled
        state["count"], state["settled"] = count[-1:] + 1, settled[-1:].copy()
        if "adjustment" in state:
            basis = np.column_stack([basis, np.ones(len(basis))])
            correction += basis @ state["adjustment"]
            # `score` takes these out again, once it knows which windows were ordinary.
            state |= {"basis": basis, "errors": (residuals / weights["error"] - correction) * sure[:, None]}
        return residuals - correction * weights["error"] * sure[:, None], sure

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        """With adaptation: normalised least mean squares, applied at every BATCH-th window however they arrive."""
        if "adjustment" not in state:
            return super().score(values, ticks, state)
        cuts, parts = np.arange(BATCH - state["count"][0] % BATCH, len(values), BATCH), []
        for batch in zip(np.split(values, cuts), np.split(ticks, cuts), strict=True):
            scored = super().score(*batch, state)
            parts.append((scored.scores, scored.deviations, scored.expected, scored.tolerance))
            ordinary = scored.scores <= self.weights["adaptation_limit"]
            basis, errors = state.pop("basis")[ordinary], np.nan_to_num(state.pop("errors")[ordinary])
            state["pending"] += (basis / np.square(basis).sum(axis=1, keepdims=True)).T @ errors.clip(-CLIP, CLIP)
            if state["count"][0] % BATCH == 0:
                state["adjustment"] += ADAPTATION_RATE / BATCH * state["pending"]
                state["pending"][:] = 0
        scores, deviations, expected, tolerance = map(np.concatenate, zip(*parts, strict=True))
        return Scored(scores, deviations, expected, tolerance, state)


def clearly_smaller(errors: Floats, than: Floats) -> Mask:
    if len(errors) < 10:
        return np.zeros(errors.shape[1], bool)
    gains = np.nan_to_num(than**2 - errors**2)
    gain, doubt = gains.mean(axis=0), gains.std(axis=0) / np.sqrt(len(gains))
    return (gain > LEAST_GAIN * np.nan_to_num(than**2).mean(axis=0)) & (gain > LEAST_CERTAINTY * doubt)

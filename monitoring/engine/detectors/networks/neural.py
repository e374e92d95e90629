"""A network that predicts what the linear forecast leaves. It counts only for features where it clearly wins."""

from abc import abstractmethod

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.constants import NETWORK_MARGIN, Residual
from monitoring.engine.detectors.contract import Training, blocks
from monitoring.engine.detectors.forecast import channels
from monitoring.engine.detectors.forecast.forecaster import Forecaster
from monitoring.engine.detectors.networks.encoder import CLIP, WIDTH, Array, Encoder, head
from monitoring.engine.detectors.networks.training import Trainer
from monitoring.engine.features import Scored, State, joined
from monitoring.engine.scaling import furthest, root_mean_square
from monitoring.engine.times import Floats, Mask, Times

FEWEST_WINDOWS, MOST_FEATURES = 750, 256  # on fewer windows, or with more features to hold, a network seldom wins
MARGIN, SETTLING = 0.1, 8  # how far past the training range it is relied on, and how soon again after it was not
LEAST_GAIN, LEAST_CERTAINTY = 0.3, 3.0  # of the held-out squared error; standard errors of that gain
BATCH, ADAPTATION_RATE = 32, 0.05
ADAPTATION_LIMIT = 1.5  # a score; not a share of the threshold, so that no threshold can change a score


class Neural(Forecaster):
    """Options: `network` is "auto", "always" or "never"; `class_weight` is the weight of reviewers' labels in the
    loss; `adapt` lets the last layer go on learning from ordinary windows."""

    defaults = {"network": "auto", "class_weight": 0.1, "adapt": False}

    @abstractmethod
    def encoder(self, inputs: int, rng: np.random.Generator) -> Encoder:
        """A new encoder of so many inputs, to be trained."""

    @abstractmethod
    def encode(self, inputs: Array, state: State) -> Array:
        """The same with the trained weights, for one stream. What it must remember, it adds to `state`."""

    @property
    def has_network(self) -> bool:
        return "head.out.weight" in self.weights

    def worth_training(self, training: Training) -> bool:
        if self.options["network"] != "auto":
            return self.options["network"] == "always"
        labelled = (training.confirmed | training.benign).any()
        may_win = training.fitted.sum() >= FEWEST_WINDOWS and self.feature_count <= MOST_FEATURES
        return bool(self.options["adapt"] or labelled or may_win)

    def fit(self, training: Training) -> Floats:
        scores = super().fit(training)
        if self.has_network:
            # Its errors have heavier tails than training shows, since it was fitted on most of training.
            forecast = channels.SOURCES == Residual.FORECAST
            self.calibration.scales[forecast] *= np.where(self.weights["trusted"], NETWORK_MARGIN, 1)
        return scores

    def fit_correction(self, training: Training, predictors: Floats, residuals: Floats) -> Floats:
        if not self.worth_training(training):
            return residuals
        weights, held_out, width = self.weights, training.held_out, residuals.shape[1]
        values, targets = self.with_faults(training, residuals)
        inputs, targets = self.inputs(values, targets, np.float32), targets / weights["error"]
        trainer = Trainer(self.encoder(2 * width, training.rng), inputs, targets, training, ahead=1)
        weights |= trainer.train(self.options["class_weight"])
        del trainer, inputs, targets
        weights["range"] = np.array([np.fmin.reduce(training.values), np.fmax.reduce(training.values)])
        weights["range"] += np.array([-training.floor, training.floor])
        weights["trusted"], weights["remaining"] = np.ones((2, width))
        unseen = slice(max(int(held_out.argmax()) - SETTLING, 0), None)
        corrected = self.replay(training.values[unseen], predictors[unseen], residuals[unseen])[held_out[unseen]]
        if self.options["network"] == "auto":
            weights["trusted"] *= clearly_smaller(corrected, residuals[held_out])
        if not weights["trusted"].any() and not self.options["adapt"]:
            for name in [name for name in weights if name.startswith(("encoder.", "head."))]:
                del weights[name]
            return residuals
        linear, neural = (
            np.maximum(root_mean_square(each), training.floor) for each in (residuals[held_out], corrected)
        )
        weights["remaining"] = np.where(weights["trusted"], np.minimum(neural / linear, 1), 1)
        return self.replay(training.values, predictors, residuals)

    def replay(self, values: Floats, predictors: Floats, residuals: Floats) -> Floats:
        state = self.start_network()
        return np.concatenate(
            [self.correct(values[r], predictors[r], residuals[r], state) for r in blocks(*values.shape)]
        )

    def with_faults(self, training: Training, residuals: Floats) -> tuple[Floats, Floats]:
        """The values and residuals with the confirmed faults put back, for the class loss to see."""
        if not training.confirmed.any():
            return training.values, residuals
        values, faulty = training.values.copy(), np.empty_like(residuals)
        values[training.confirmed] = training.faults
        predictors, usual = self.recall(values, training.ticks, self.start_memory())[1], np.zeros(values.shape[1])
        for own, group, _ in self.groups:
            faulty[:, own] = group.forecast(
                values[:, own], predictors[:, own], usual[own], np.ones_like(faulty[:, own])
            )
        return values, np.where(training.confirmed[:, None], faulty, residuals)

    def start(self) -> State:
        state = super().start() | (self.start_network() if self.has_network else {})
        if self.has_network and self.options["adapt"]:
            shape = WIDTH + 1, len(self.weights["error"])
            state |= {"adjustment": np.zeros(shape), "pending": np.zeros(shape)}
        return state

    def start_network(self) -> State:
        return {"hidden": np.zeros(WIDTH), "count": np.zeros(1, np.int64), "settled": np.zeros(1, np.int64)}

    def inputs(self, values: Floats, residuals: Floats, precision: type = np.float64) -> Array:
        inputs = np.empty((len(values), 2 * values.shape[1]), precision)
        fill_inputs(values, residuals, 1 / self.weights["error"], CLIP, inputs)
        return inputs

    def correct(self, values: Floats, predictors: Floats, residuals: Floats, state: State) -> Floats:
        """Where the network cannot be relied on, the linear residual stands, shrunk to the size of a corrected one."""
        if not self.has_network:
            return residuals
        weights = self.weights
        hidden = np.vstack([state["hidden"], self.encode(self.inputs(values, residuals), state)])
        state["hidden"] = hidden[-1].copy()
        inner, correction = head(weights, hidden[:-1])
        correction *= weights["trusted"]
        reliable = self.reliable(predictors, state)[:, None]
        if "adjustment" in state:
            basis = np.column_stack([inner, np.ones(len(inner))])
            correction += basis @ state["adjustment"]
            # `score_period` takes these out again, once it knows which windows were ordinary.
            state |= {"basis": basis, "errors": (residuals / weights["error"] - correction) * reliable}
        corrected = residuals - correction * weights["error"]
        return corrected if reliable.all() else np.where(reliable, corrected, residuals * weights["remaining"])

    def reliable(self, predictors: Floats, state: State) -> Mask:
        """The windows that follow SETTLING with nothing missing or beyond the training range."""
        (low, high), count = self.weights["range"], state["count"] + np.arange(len(predictors))
        strange = furthest(predictors, (low + high) / 2, high - low, np.inf) > 0.5 + MARGIN
        settled = np.maximum(np.maximum.accumulate(np.where(strange, count + SETTLING, 0)), state["settled"])
        state["count"], state["settled"] = count[-1:] + 1, settled[-1:].copy()
        return count >= settled

    def score_period(self, values: Floats, ticks: Times, state: State) -> Scored:
        """With adaptation: normalised least mean squares, applied at every BATCH-th window however they arrive."""
        if "adjustment" not in state:
            return super().score_period(values, ticks, state)
        cuts, parts = np.arange(BATCH - state["count"][0] % BATCH, len(values), BATCH), []
        for batch_values, batch_ticks in zip(np.split(values, cuts), np.split(ticks, cuts), strict=True):
            parts.append(super().score_period(batch_values, batch_ticks, state))
            ordinary = parts[-1].scores <= ADAPTATION_LIMIT
            basis, errors = state.pop("basis")[ordinary], np.nan_to_num(state.pop("errors")[ordinary])
            state["pending"] += (basis / np.square(basis).sum(axis=1, keepdims=True)).T @ errors.clip(-CLIP, CLIP)
            if state["count"][0] % BATCH == 0:
                state["adjustment"] += ADAPTATION_RATE / BATCH * state["pending"]
                state["pending"][:] = 0
        return joined(parts)


@compiled
def fill_inputs(values: Floats, residuals: Floats, inverse_errors: Floats, clip: float, inputs: Array) -> None:
    """Each window's values, then its residuals in usual errors: clipped, and 0 where missing."""
    count = values.shape[1]
    for t in range(len(values)):
        of_values, of_residuals = inputs[t, :count], inputs[t, count:]
        for j in range(count):
            value, residual = values[t, j], residuals[t, j] * inverse_errors[j]
            of_values[j] = 0.0 if np.isnan(value) else min(max(value, -clip), clip)
            of_residuals[j] = 0.0 if np.isnan(residual) else min(max(residual, -clip), clip)


def clearly_smaller(errors: Floats, than: Floats) -> Mask:
    if len(errors) < 10:
        return np.zeros(errors.shape[1], bool)
    gains = np.nan_to_num(than**2 - errors**2)
    gain, doubt = gains.mean(axis=0), gains.std(axis=0) / np.sqrt(len(gains))
    return (gain > LEAST_GAIN * np.nan_to_num(than**2).mean(axis=0)) & (gain > LEAST_CERTAINTY * doubt)

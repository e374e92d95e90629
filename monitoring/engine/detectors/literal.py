"""The ASSM paper's equation 3, as it is written."""

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Detector, Training
from monitoring.engine.detectors.networks import recurrence
from monitoring.engine.detectors.networks.encoder import CLIP, WIDTH, head
from monitoring.engine.detectors.networks.training import Trainer
from monitoring.engine.features import Scored, State
from monitoring.engine.scaling import root_mean_square
from monitoring.engine.times import Floats, Times


class Literal(Detector):
    """The distance of a window from its reconstruction by ASSM's network. It is here for comparison: the state has
    just seen that window, so the network can learn to copy faults too."""

    def fit(self, training: Training) -> Floats:
        values = training.values
        encoder = recurrence.GatedStateSpace(values.shape[1], training.rng, gate=True)
        self.weights |= Trainer(encoder, inputs(values), values, training, ahead=0).train(class_weight=0)
        errors = values - self.reconstruct(values, self.start())
        self.weights["error"] = np.maximum(root_mean_square(errors[training.held_out]), training.floor)
        return np.where(training.held_out, np.sqrt(np.nansum(errors**2, axis=1)), np.nan)

    def start(self) -> State:
        return {"hidden": np.zeros(WIDTH)}

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        expected = self.reconstruct(values, state)
        squares = np.nan_to_num((values - expected) ** 2)
        tolerance = np.full(values.shape, WIDE * self.weights["error"])
        return Scored(np.sqrt(squares.sum(axis=1)), squares, expected, tolerance, state)

    def reconstruct(self, values: Floats, state: State) -> Floats:
        hidden = recurrence.encode(self.weights, inputs(values), state)
        state["hidden"] = hidden[-1].copy()
        return head(self.weights, hidden)[1].astype(float, copy=False)


def inputs(values: Floats) -> Floats:
    return np.nan_to_num(values).clip(-CLIP, CLIP)

"""Adaptive State-Space Mamba, from “Adaptive State-Space Mamba for Real-Time Sensor Data Anomaly Detection”."""

from typing import TYPE_CHECKING

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Training
from monitoring.engine.detectors.neural import CLIP, WIDTH, Neural
from monitoring.engine.detectors.recurrence import scan
from monitoring.engine.detectors.scaling import root_mean_square
from monitoring.engine.features import Scored, State
from monitoring.engine.times import Floats, Times

if TYPE_CHECKING:
    from torch import nn


class ASSM(Neural):
    """A linear state with a gated, bounded feedback, which predicts each window from the state before it.

    Options: `gate` off holds γ at 0. `literal` scores by the paper's equation 3 alone, the distance of a window from
    its reconstruction; the state has just seen that window, so the network can learn to copy faults too.
    """

    defaults = Neural.defaults | {"gate": True, "literal": False}

    def encoder(self, inputs: int) -> "nn.Module":
        from monitoring.engine.detectors.gated import GatedStateSpace

        return GatedStateSpace(inputs, WIDTH, self.options["gate"])

    def encode(self, inputs: Floats, state: State) -> Floats:
        weight, bias, a, c, d, gamma = (
            self.weights[f"encoder.{name}"]
            for name in ("drive.weight", "drive.bias", "a", "c.weight", "d.weight", "gamma")
        )
        hidden, opening = np.empty((2, 1, len(inputs) + 1, WIDTH), inputs.dtype)
        hidden[0, 0], opening[0, 0] = state["hidden"], state.get("opening", 0)
        drive = inputs @ weight.T
        drive += bias
        scan(drive[None], a, c, d, gamma[()], hidden, opening)
        state["opening"] = opening[0, -1].copy()
        return hidden[0, 1:]

    def fit(self, training: Training) -> Floats:
        if not self.options["literal"]:
            return super().fit(training)
        from monitoring.engine.detectors.training import train

        values = training.values
        inputs = np.nan_to_num(values).clip(-CLIP, CLIP)
        self.weights |= train(self.encoder(values.shape[1]), inputs, values, training, class_weight=0, ahead=0)
        errors = values - self.reconstruct(values, self.start())
        self.weights["error"] = np.maximum(root_mean_square(errors[training.held_out]), training.floor)
        return np.where(training.held_out, np.sqrt(np.nansum(errors**2, axis=1)), np.nan)

    def start(self) -> State:
        return self.start_network() if self.options["literal"] else super().start()

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        if not self.options["literal"]:
            return super().score(values, ticks, state)
        expected = self.reconstruct(values, state)
        squares = np.nan_to_num((values - expected) ** 2)
        return Scored(np.sqrt(squares.sum(axis=1)), squares, expected, WIDE * self.weights["error"], state)

    def reconstruct(self, values: Floats, state: State) -> Floats:
        hidden = self.encode(np.nan_to_num(values).clip(-CLIP, CLIP), state)
        state["hidden"] = hidden[-1].copy()
        return self.head(hidden)[1]

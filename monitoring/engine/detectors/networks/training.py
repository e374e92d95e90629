"""One training loop for every network: the paper's equation 4, on short stretches, with early stopping."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from monitoring.engine.detectors.contract import DIVERGED, Training, Weights
from monitoring.engine.detectors.networks.encoder import Array, Encoder, head, head_gradients, new_head
from monitoring.engine.errors import Refusal
from monitoring.engine.times import Mask, Times

LENGTH, WARM_UP, STRETCHES = 48, 8, 16  # a batch is so many stretches; the start of each only fills the memory
LEARNING_RATE = 0.01
ROUNDS, STEPS, PATIENCE = 24, 25, 2  # each round of steps ends with a look at the held-out windows
LEAST_PROGRESS = 0.03  # of the loss; a round that gains less counts against the patience
HUBER = 3.0  # standard errors, beyond which the loss grows only linearly
MOST_EMPHASIS = 1.5  # labels can weigh a feature up or down by this factor, so that none is ever blinded


class Adam:
    """Kingma and Ba's optimiser, with the gradient's norm clipped to 1."""

    def __init__(self, weights: Weights) -> None:
        self.weights, self.rate, self.steps = weights, LEARNING_RATE, 0
        self.means, self.squares = ({name: np.zeros_like(array) for name, array in weights.items()} for _ in range(2))

    def step(self, gradients: Weights) -> None:
        norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients.values()) ** 0.5
        if not np.isfinite(norm):
            raise Refusal(DIVERGED)
        self.steps += 1
        rate = self.rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for name, gradient in gradients.items():
            clipped, mean, square = gradient / max(norm, 1), self.means[name], self.squares[name]
            mean += 0.1 * (clipped - mean)
            square += 0.001 * (clipped**2 - square)
            self.weights[name] -= rate * mean / (np.sqrt(square) + 1e-8)


class Minibatch(NamedTuple):
    errors: Array  # row × feature: the targets less the network's output, and 0 where a target is missing
    rows: Times
    backward: Callable[[Array], Weights]  # from the loss's gradient for the errors to those for the weights


class Trainer:
    """Fits an encoder and a head so that the hidden state predicts `targets` so many windows `ahead`."""

    def __init__(self, encoder: Encoder, inputs: Array, targets: Array, training: Training, ahead: int) -> None:
        self.encoder, self.training, self.ahead = encoder, training, ahead
        self.inputs, self.targets = inputs.astype(np.float32, copy=False), targets.astype(np.float32, copy=False)
        self.length = min(LENGTH, len(inputs) - ahead)
        self.weights = encoder.weights | new_head(training.rng, targets.shape[1])
        self.weights["emphasis"] = np.zeros(targets.shape[1], np.float32)

    def train(self, class_weight: float) -> Weights:
        """Returns the weights that did best on the held-out windows, in float64."""
        training, optimiser = self.training, Adam(self.weights)
        labelled = (training.confirmed | training.benign) & ~np.isnan(self.targets).all(axis=1) & (class_weight > 0)
        fitted, held_out = np.flatnonzero(training.fitted), np.flatnonzero(training.held_out)
        checks = held_out[:: -max(self.length - WARM_UP, len(held_out) // 128)]
        best, least, stale = {}, np.inf, 0
        for _ in range(ROUNDS):
            if not np.isfinite(loss := huber(self.batch(checks, training.held_out).errors)):
                raise Refusal(DIVERGED)
            stale = 0 if loss < (1 - LEAST_PROGRESS) * least else stale + 1
            if loss < least:
                best, least = {name: array.astype(float) for name, array in self.weights.items()}, loss
            if stale == PATIENCE:
                break
            optimiser.rate *= 0.6 if stale else 1
            for _ in range(STEPS):
                errors, _, backward = self.batch(training.rng.choice(fitted, STRETCHES), training.fitted)
                gradients = backward(errors.clip(-HUBER, HUBER) / max(errors.size, 1))
                for name, gradient in self.class_gradients(labelled).items():
                    gradients[name] = gradients.get(name, 0) + class_weight * gradient
                optimiser.step(gradients)
        return best | {"emphasis": bounded(self.weights["emphasis"]).astype(float)}

    def batch(self, ends: Times, counted: Mask) -> Minibatch:
        """The counted rows of the stretches that end at `ends`."""
        rows = np.maximum(ends, self.length - 1 + self.ahead)[:, None] + np.arange(1 - self.length, 1)
        keep = counted[rows] & (np.arange(self.length) >= WARM_UP)
        hidden, encoder_gradients = self.encoder.forward(self.inputs[rows - self.ahead])
        kept, targets = hidden[keep], self.targets[rows[keep]]
        inner, output = head(self.weights, kept)

        def backward(to_errors: Array) -> Weights:
            to_hidden = np.zeros(hidden.shape, hidden.dtype)
            gradients, to_hidden[keep] = head_gradients(self.weights, kept, inner, -to_errors)
            return gradients | encoder_gradients(to_hidden)

        return Minibatch(np.where(np.isnan(targets), 0, targets - output), rows[keep], backward)

    def class_gradients(self, labelled: Mask) -> Weights:
        """Of the cross-entropy between the labels and the weighted size of the error."""
        if not labelled.any():
            return {}
        errors, rows, backward = self.batch(
            self.training.rng.choice(np.flatnonzero(labelled), STRETCHES // 2), labelled
        )
        raw = self.weights["emphasis"]
        emphasis = bounded(raw)
        squares = np.square(errors * emphasis)
        odds = squares.mean(axis=1, keepdims=True) / 4 + 1e-6  # even at twice the usual error
        to_squares = (odds / (1 + odds) - self.training.confirmed[rows, None]) / odds / (4 * max(errors.size, 1))
        to_raw = (2 * to_squares * squares).sum(axis=0) * np.log(MOST_EMPHASIS) / np.cosh(raw - raw.mean()) ** 2
        return backward(2 * to_squares * errors * emphasis**2) | {"emphasis": to_raw - to_raw.mean()}


def huber(errors: Array) -> float:
    clipped = errors.clip(-HUBER, HUBER)
    return float((clipped * (errors - clipped / 2)).sum(dtype=float)) / max(errors.size, 1)


def bounded(emphasis: Array) -> Array:
    return MOST_EMPHASIS ** np.tanh(emphasis - emphasis.mean())

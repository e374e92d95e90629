"""One training loop for every network: the paper's equation 4, on short stretches, with early stopping."""

from collections import OrderedDict
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from monitoring.engine.detectors.contract import DIVERGED, Options, Training, Weights
from monitoring.engine.detectors.neural import WIDTH
from monitoring.engine.errors import Refusal
from monitoring.engine.times import Floats, Mask, Times

Module = TypeVar("Module", bound=nn.Module)

LENGTH, WARM_UP, STRETCHES = 48, 8, 32  # a batch is so many stretches; the start of each only fills the memory
LEARNING_RATE = 0.01
ROUNDS, STEPS, PATIENCE = 24, 25, 3  # each round of steps ends with a look at the held-out windows
MOST_EMPHASIS = 1.5  # labels can weigh a feature up or down by this factor, so that none is ever blinded


class Adam:
    """Torch's Adam without its `Optimizer` class, which spends a second importing a compiler that is never used."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters, self.rate = parameters, LEARNING_RATE
        self.means, self.squares = ([torch.zeros_like(parameter) for parameter in parameters] for _ in range(2))
        self.steps = [torch.tensor(0.0) for _ in parameters]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        if not (norm := torch.nn.utils.get_total_norm(gradients)).isfinite():
            raise Refusal(DIVERGED)
        clipped = [gradient / norm.clamp(min=1) for gradient in gradients]
        usual: Options = {
            "beta1": 0.9,
            "beta2": 0.999,
            "eps": 1e-8,
            "weight_decay": 0,
            "amsgrad": False,
            "maximize": False,
        }
        with torch.no_grad():
            adam(self.parameters, clipped, self.means, self.squares, [], self.steps, lr=self.rate, **usual)


def seeded(module: nn.Module, rng: np.random.Generator) -> nn.Module:
    """Draw the weights again from `rng`: torch's own generator is shared by all of a worker's threads."""
    for name, parameter in module.named_parameters():
        if "weight" in name and parameter.ndim == 2:
            parameter.data = torch.from_numpy(rng.uniform(-1, 1, parameter.shape) / parameter.shape[1] ** 0.5).float()
        elif "bias" in name:
            parameter.data.zero_()
    return module


def restored(encoder: Module, weights: Weights) -> Module:
    """The encoder with its trained weights, in float64 and ready to score."""
    own = {name: torch.tensor(weights[f"encoder.{name}"]) for name in encoder.state_dict()}
    encoder.load_state_dict(own, assign=True)
    return encoder.requires_grad_(False)


def train(
    encoder: nn.Module, inputs: Floats, targets: Floats, training: Training, class_weight: float, ahead: int
) -> Weights:
    """Fit the encoder and a small head so that the hidden state predicts `targets` that many windows ahead."""
    rng, features = training.rng, targets.shape[1]
    layers = {"in": nn.Linear(WIDTH, WIDTH), "bend": nn.ReLU(), "out": nn.Linear(WIDTH, features)}
    network = seeded(nn.Sequential(OrderedDict(encoder=encoder, head=nn.Sequential(OrderedDict(layers)))), rng)
    nn.init.zeros_(network.get_parameter("head.out.weight"))  # so that it starts as no correction at all
    emphasis = torch.zeros(features, requires_grad=True)
    optimiser = Adam([emphasis, *(parameter for parameter in network.parameters() if parameter.requires_grad)])
    given, wanted = (torch.from_numpy(array).float() for array in (inputs, targets))
    length = min(LENGTH, len(inputs) - ahead)
    labelled = (training.confirmed | training.benign) & ~np.isnan(targets).all(axis=1) & (class_weight > 0)

    def errors(ends: Times, counted: Mask) -> tuple[Tensor, Times]:
        """For the counted rows of the stretches that end at `ends`."""
        rows = np.maximum(ends, length - 1 + ahead)[:, None] + np.arange(1 - length, 1)
        keep = counted[rows] & (np.arange(length) >= WARM_UP)
        return (wanted[rows[keep]] - network(given[rows - ahead])[keep]).nan_to_num(), rows[keep]

    def loss(ends: Times, counted: Mask) -> Tensor:
        missed = errors(ends, counted)[0]
        return nn.functional.huber_loss(missed, torch.zeros_like(missed), "sum", delta=3) / max(missed.numel(), 1)

    def class_loss() -> Tensor:
        missed, rows = errors(rng.choice(np.flatnonzero(labelled), STRETCHES // 4), labelled)
        squares = (missed * bounded(emphasis)).square().mean(dim=1)
        odds = torch.log(squares / 4 + 1e-6)  # even at twice the usual error
        truth = torch.from_numpy(training.confirmed[rows]).float()
        return nn.functional.binary_cross_entropy_with_logits(odds, truth, reduction="sum") / max(len(rows), 1)

    fitted, held_out = np.flatnonzero(training.fitted), np.flatnonzero(training.held_out)
    checks = held_out[:: -max(length - WARM_UP, len(held_out) // 128)].copy()
    best, least, stale = {}, np.inf, 0
    for _ in range(ROUNDS):
        with torch.no_grad():
            checked = loss(checks, training.held_out).item()
        if not np.isfinite(checked):
            raise Refusal(DIVERGED)
        stale = 0 if checked < 0.995 * least else stale + 1
        if checked < least:
            best, least = {name: value.double().numpy() for name, value in network.state_dict().items()}, checked
        if stale == PATIENCE:
            break
        optimiser.rate *= 0.6 if stale else 1
        for _ in range(STEPS):
            total = loss(rng.choice(fitted, STRETCHES), training.fitted)
            optimiser.step(total + class_weight * class_loss() if labelled.any() else total)
    return best | {"emphasis": bounded(emphasis).detach().double().numpy()}


def bounded(emphasis: Tensor) -> Tensor:
    return MOST_EMPHASIS ** torch.tanh(emphasis - emphasis.mean())

"""What a network is made of: an encoder from inputs to hidden states, and a head from those to features."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.detectors.contract import Weights

Array: TypeAlias = NDArray[np.floating[Any]]

WIDTH = 16  # of the hidden state
CLIP = 5.0  # on inputs: a network says anything at all about values that it never saw


class Encoder(Protocol):
    """An encoder while it is trained. The optimiser changes its float32 `weights` in place."""

    weights: Weights

    def forward(self, inputs: Array) -> tuple[Array, Callable[[Array], Weights]]:
        """From batch × time × input to batch × time × WIDTH, seeing nothing later than each time.

        Also returns the function that takes the loss's gradient for that result to its gradients for the weights.
        """


def random_matrix(rng: np.random.Generator, rows: int, columns: int) -> Array:
    return (rng.uniform(-1, 1, (rows, columns)) / columns**0.5).astype(np.float32)


def new_head(rng: np.random.Generator, features: int) -> Weights:
    """Its last layer is zero, so that it starts as no correction at all."""
    shapes = {"head.in.bias": (WIDTH,), "head.out.weight": (features, WIDTH), "head.out.bias": (features,)}
    zeros = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    return {"head.in.weight": random_matrix(rng, WIDTH, WIDTH), **zeros}


def head(weights: Weights, hidden: Array) -> tuple[Array, Array]:
    """The paper's projection f: its inner layer, and its output."""
    inner = np.maximum(hidden @ weights["head.in.weight"].T + weights["head.in.bias"], 0)
    return inner, inner @ weights["head.out.weight"].T + weights["head.out.bias"]


def head_gradients(weights: Weights, hidden: Array, inner: Array, to_output: Array) -> tuple[Weights, Array]:
    """The gradients for the head's weights, and for the hidden states."""
    to_inner = to_output @ weights["head.out.weight"] * (inner > 0)
    gradients = {
        "head.out.weight": to_output.T @ inner,
        "head.out.bias": to_output.sum(axis=0),
        "head.in.weight": to_inner.T @ hidden,
        "head.in.bias": to_inner.sum(axis=0),
    }
    return gradients, to_inner @ weights["head.in.weight"]

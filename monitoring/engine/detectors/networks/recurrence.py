"""The ASSM recurrence, compiled. The one scan serves training and scoring; `unscan` is its adjoint.

    gate[t]   = γ · ReLU(D · hidden[t] + E · x[t])                        (equation 2)
    hidden[t] = A · hidden[t-1] + B · x[t] + C · σ(gate[t-1])             (equation 1)

σ is the softsign, g / (1 + |g|). It is bounded, so the state is bounded whenever A is stable. The products with x
need no loop, and come in as `drive`. Arrays are stream × time × width.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.detectors.contract import Weights
from monitoring.engine.detectors.networks.encoder import WIDTH, Array, random_matrix
from monitoring.engine.features import State

LARGEST_NORM = 0.995  # of A: below 1, every disturbance of the state dies away


class GatedStateSpace:
    """The recurrence as an encoder to train. Its gradients are written out, so that training needs no torch."""

    def __init__(self, inputs: int, rng: np.random.Generator, gate: bool) -> None:
        self.gate = gate
        self.weights: Weights = {
            "encoder.drive": random_matrix(rng, 2 * WIDTH, inputs),  # B above E
            "encoder.bias": np.zeros(2 * WIDTH, np.float32),
            "encoder.a": np.diag(1 - np.geomspace(0.05, 1, WIDTH)).astype(np.float32),
            "encoder.c": random_matrix(rng, WIDTH, WIDTH),
            "encoder.d": random_matrix(rng, WIDTH, WIDTH),
            "encoder.gamma": np.full(1, gate, np.float32),
        }

    def forward(self, inputs: Array) -> tuple[Array, Callable[[Array], Weights]]:
        a, c, d, gamma = (self.weights[f"encoder.{name}"] for name in ("a", "c", "d", "gamma"))
        # Projected after each step of the optimiser, so that the stored matrix is the stable one.
        left, sizes, right = np.linalg.svd(a)
        a[:] = left * np.minimum(sizes, LARGEST_NORM) @ right
        hidden, opening = run(self.weights, inputs, 0, 0)

        def backward(gradient: Array) -> Weights:
            squash = 1 / (1 + np.abs(gamma * opening))
            slope = gamma * squash[:, 1:] ** 2 * (opening[:, 1:] > 0)
            to_hidden, to_opening = gradient.copy(), np.zeros_like(gradient)
            unscan(a.T.copy(), c.T.copy(), d.T.copy(), slope, to_hidden, to_opening)
            to_drive, gated = np.concatenate([to_hidden, to_opening], axis=2), (opening * squash)[:, :-1]
            to_gamma = np.vdot(to_hidden @ c, gated * squash[:, :-1])
            return {
                "encoder.drive": summed_products(to_drive, inputs),
                "encoder.bias": to_drive.sum(axis=(0, 1)),
                "encoder.a": summed_products(to_hidden, hidden[:, :-1]),
                "encoder.c": summed_products(to_hidden, gamma * gated),
                "encoder.d": summed_products(to_opening, hidden[:, 1:]),
                "encoder.gamma": np.full_like(gamma, to_gamma if self.gate else 0),
            }

        return hidden[:, 1:], backward


def summed_products(left: Array, right: Array) -> Array:
    return left.reshape(-1, left.shape[-1]).T @ right.reshape(-1, right.shape[-1])


def encode(weights: Weights, inputs: Array, state: State) -> Array:
    """The hidden states of one stream, onward from those in `state`."""
    hidden, opening = run(weights, inputs[None], state["hidden"], state.get("opening", 0))
    state["opening"] = opening[0, -1].copy()
    return hidden[0, 1:]


def run(weights: Weights, inputs: Array, first_hidden: Array | int, first_opening: Array | int) -> tuple[Array, Array]:
    """The hidden states and the gates before γ, each with the given one in front."""
    streams, length, width = inputs.shape
    hidden, opening = np.empty((2, streams, length + 1, WIDTH), inputs.dtype)
    hidden[:, 0], opening[:, 0] = first_hidden, first_opening
    drive = inputs.reshape(-1, width) @ weights["encoder.drive"].T + weights["encoder.bias"]
    a, c, d, gamma = (weights[f"encoder.{name}"] for name in ("a", "c", "d", "gamma"))
    scan(drive.reshape(streams, length, -1), a, c, d, gamma[0], hidden, opening)
    return hidden, opening


@compiled
def scan(drive: Array, a: Array, c: Array, d: Array, gamma: Any, hidden: Array, opening: Array) -> None:
    """`drive` holds B·x, then E·x. Fills `hidden` and `opening` (the gate before γ) onward from their time 0."""
    width = len(a)
    gated, one = np.empty(width, a.dtype), a.dtype.type(1)
    for s in range(drive.shape[0]):
        for t in range(drive.shape[1]):
            for i in range(width):
                gate = gamma * opening[s, t, i]
                gated[i] = gate / (one + abs(gate))
            for j in range(width):
                total = drive[s, t, j]
                for i in range(width):
                    total += a[j, i] * hidden[s, t, i] + c[j, i] * gated[i]
                hidden[s, t + 1, j] = total
            for j in range(width):
                total = drive[s, t, width + j]
                for i in range(width):
                    total += d[j, i] * hidden[s, t + 1, i]
                opening[s, t + 1, j] = max(total, 0)


@compiled
def unscan(a: Array, c: Array, d: Array, slope: Array, to_hidden: Array, to_opening: Array) -> None:
    """Carry gradients back in time, in place. Takes the matrices transposed, and the slope of σ(γ · ReLU(·))."""
    width = len(a)
    for s in range(to_hidden.shape[0]):
        for t in range(to_hidden.shape[1] - 2, -1, -1):
            for j in range(width):
                total = to_opening[s, t, j]
                for i in range(width):
                    total += c[j, i] * to_hidden[s, t + 1, i]
                to_opening[s, t, j] = total * slope[s, t, j]
            for j in range(width):
                total = to_hidden[s, t, j]
                for i in range(width):
                    total += a[j, i] * to_hidden[s, t + 1, i] + d[j, i] * to_opening[s, t, i]
                to_hidden[s, t, j] = total

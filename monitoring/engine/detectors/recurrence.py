"""The ASSM recurrence, compiled. The one scan serves training and scoring; `unscan` is its adjoint.

    gate[t]   = γ · ReLU(D · hidden[t] + E · x[t])                        (equation 2)
    hidden[t] = A · hidden[t-1] + B · x[t] + C · σ(gate[t-1])             (equation 1)

σ is the softsign, g / (1 + |g|). It is bounded, so the state is bounded whenever A is stable. The products with x
need no loop, and come in as `drive`. Arrays are stream × time × width.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
FAST = {"contract", "reassoc", "nsz"}  # lets sums be vectorised, and keeps NaN visible


@njit(cache=True, nogil=True, fastmath=FAST, error_model="numpy")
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


@njit(cache=True, nogil=True, fastmath=FAST)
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

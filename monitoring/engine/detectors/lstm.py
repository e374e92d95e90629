"""A long short-term memory (Hochreiter and Schmidhuber, 1997), as the paper's recurrent baseline."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from monitoring.engine.detectors.neural import WIDTH, Neural
from monitoring.engine.detectors.training import restored
from monitoring.engine.features import State
from monitoring.engine.times import Floats


class Recurrent(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.cells = nn.LSTM(inputs, WIDTH, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.cells(inputs)[0]


class LSTM(Neural):
    def encoder(self, inputs: int) -> Recurrent:
        return Recurrent(inputs)

    @cached_property
    def network(self) -> Recurrent:
        return restored(self.encoder(2 * len(self.weights["error"])), self.weights)

    def encode(self, inputs: Floats, state: State) -> Floats:
        memory = tuple(torch.from_numpy(part[None]) for part in (state["hidden"], state.get("cell", np.zeros(WIDTH))))
        hidden, (_, cell) = self.network.cells(torch.from_numpy(inputs), memory)
        state["cell"] = cell[0].numpy()
        return hidden.numpy()

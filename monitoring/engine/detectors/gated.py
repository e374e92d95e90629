"""The ASSM recurrence as a torch module, for training. Scoring needs only the weights."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from monitoring.engine.detectors.recurrence import scan, unscan

LARGEST_NORM = 0.995  # of A: below 1, every disturbance of the state dies away


class Scan(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, drive: Tensor, a: Tensor, c: Tensor, d: Tensor, gamma: Tensor) -> Tensor:
        hidden, opening = (drive.new_zeros(len(drive), drive.shape[1] + 1, len(a)) for _ in range(2))
        arrays: list[Any] = [x.detach().contiguous().numpy()[()] for x in (drive, a, c, d, gamma, hidden, opening)]
        scan(*arrays)
        context.save_for_backward(a, c, d, gamma, hidden, opening)
        return hidden[:, 1:]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        a, c, d, gamma, hidden, opening = context.saved_tensors
        squash = 1 / (1 + (gamma * opening).abs())
        slope = (gamma * squash**2 * (opening > 0))[:, 1:]
        to_hidden = gradients[0].clone(memory_format=torch.contiguous_format)
        to_opening = torch.zeros_like(to_hidden)
        unscan(*(x.detach().contiguous().numpy() for x in (a.T, c.T, d.T, slope, to_hidden, to_opening)))
        to_a, to_c, to_d = (
            to.flatten(0, 1).T @ source.flatten(0, 1)
            for to, source in (
                (to_hidden, hidden[:, :-1]),
                (to_hidden, (gamma * opening * squash)[:, :-1]),
                (to_opening, hidden[:, 1:]),
            )
        )
        to_gamma = (to_hidden @ c * (opening * squash**2)[:, :-1]).sum()
        return torch.cat([to_hidden, to_opening], dim=2), to_a, to_c, to_d, to_gamma


class GatedStateSpace(nn.Module):
    def __init__(self, inputs: int, width: int, gate: bool) -> None:
        super().__init__()
        self.drive = nn.Linear(inputs, 2 * width)  # B above E
        self.a = nn.Parameter(torch.diag(torch.from_numpy(1 - np.geomspace(0.05, 1, width)).float()))
        self.c, self.d = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.gamma = nn.Parameter(torch.tensor(float(gate)), requires_grad=gate)

    def forward(self, inputs: Tensor) -> Tensor:
        # Projected after each step of the optimiser, so that the stored matrix is the stable one.
        left, sizes, right = torch.linalg.svd(self.a.detach())
        self.a.data = left * sizes.clamp(max=LARGEST_NORM) @ right
        return Scan.apply(self.drive(inputs), self.a, self.c.weight, self.d.weight, self.gamma)

"""Keep each number of a normalised note in a few bits."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# By bits: the even step that loses least of a standard normal number (Max, 1960).
STEPS = {1: 1.596, 2: 0.996, 4: 0.335, 8: 0.031}


class Quantiser(nn.Module):
    """In training the notes stay floats, on the same grid, and gradients pass straight through."""

    table: Tensor  # the numbers that each byte stands for
    shifts: Tensor

    def __init__(self, bits: int) -> None:
        super().__init__()
        self.step, self.top = STEPS[bits], 2**bits - 1
        self.register_buffer("shifts", torch.arange(0, 8, bits), persistent=False)
        levels = torch.arange(256)[:, None] >> self.shifts & self.top
        self.register_buffer("table", self._number(levels), persistent=False)

    def _level(self, notes: Tensor) -> Tensor:
        return (notes.float() / self.step + self.top / 2).round().clamp(0, self.top)

    def _number(self, levels: Tensor) -> Tensor:
        return (levels - self.top / 2) * self.step

    def rounded(self, notes: Tensor) -> Tensor:
        return self._number(self._level(notes))

    def forward(self, notes: Tensor) -> Tensor:
        if self.training:
            return notes + (self.rounded(notes) - notes).detach()
        return self.pack(notes)

    def pack(self, notes: Tensor) -> Tensor:
        levels = self._level(notes).unflatten(-1, (-1, len(self.shifts)))
        return (levels * 2**self.shifts).sum(dim=-1).byte()

    def unpack(self, entry: Tensor) -> Tensor:
        if entry.is_floating_point():
            return entry
        return F.embedding(entry.int(), self.table).flatten(-2)

"""How a book is cut up, so that apart from the notebook the memory of writing it is bounded."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

# Tokens that a recurrent student reads at once.
CHUNK = 1024


def chunks(book: Tensor) -> list[Tensor]:
    """An empty book has none."""
    return [book[:, start : start + CHUNK] for start in range(0, book.shape[1], CHUNK)]


@dataclass(frozen=True)
class Windows:
    """Overlapping windows that cover a book. The last is moved back to end where the book does.

    The overlap is a quarter of the window and at least 40 tokens, if the window allows, so that a
    64-bit fact always lies whole within some window.
    """

    size: int
    starts: list[int]
    stretch: int | None

    @classmethod
    def over(cls, length: int, window: int, stretch: int | None = None) -> "Windows":
        overlap, step = min(max(window // 4, 40), window // 2), stretch or 1
        stride, last = max((window - overlap) // step, 1) * step, max(length - window, 0)
        return cls(min(window, length), [*range(0, last, stride), last], stretch)

    def _starts(self, which: range, device: torch.device) -> Tensor:
        """Made on the device, because a copy from the host cannot be part of a CUDA graph."""
        stride = self.starts[1] if len(self.starts) > 1 else 0
        starts = torch.arange(which.start, which.stop, device=device) * stride
        return starts.clamp(max=self.starts[-1])

    def cut(self, book: Tensor, which: range | None = None) -> Tensor:
        """(batch, windows, size): every window, or only some."""
        starts = self._starts(which or range(len(self.starts)), book.device)
        return book[:, starts[:, None] + torch.arange(self.size, device=book.device)]

    def fresh(self, index: int, notes: int) -> int:
        """How many of a window's notes, counted from its end, enter the notebook."""
        if not index or self.stretch is None:
            return notes
        stretches = math.ceil((self.starts[index] - self.starts[index - 1]) / self.stretch)
        return stretches * notes // math.ceil(self.size / self.stretch)

    def join(self, notes: Tensor, which: range) -> Tensor:
        """(batch, windows, notes, ...) to (batch, notes that enter the notebook, ...)."""
        if self.stretch is None or which == range(1):
            return notes.flatten(1, 2)
        pairs = zip(which, notes.unbind(1), strict=True)
        return torch.cat([x[:, -self.fresh(i, notes.shape[2]) :] for i, x in pairs], dim=1)

    def places(self, which: range, notes: int, device: torch.device) -> Tensor:
        """Where in the book each joined note stands, if a window's notes are spread evenly."""
        middles = torch.arange(notes, dtype=torch.float64, device=device) + 0.5
        places = self._starts(which, device)[:, None] + middles * self.size / notes
        return self.join(places[None], which)[0]


def blocks(x: Tensor, size: int) -> Tensor:
    """(batch, time, ...) to (batch, blocks, size, ...). A short last block reaches further back."""
    time = x.shape[1]
    if time % size == 0:
        return x.unflatten(1, (-1, size))
    starts = torch.arange(0, time, size, device=x.device).clamp(max=max(time - size, 0))
    return x[:, (starts[:, None] + torch.arange(size, device=x.device)).clamp(max=time - 1)]

"""Cells and tokens that refine each other in rounds, after BiXT (arXiv 2402.12138).

One similarity matrix a round serves both ways: cells take a softmax over its tokens, and tokens
over its cells.
"""

import torch
from torch import Tensor, nn

from cogito.specs.size import Shape
from cogito.students.layers import Block, FeedForward, linear, norm, split_heads
from cogito.students.notebook.writers import Writer, notes_in


class Side(nn.Module):
    """One party to a round. It has only the parts whose result is used."""

    def __init__(self, width: int, shared: int, hidden: int, gives: bool, takes: bool) -> None:
        super().__init__()
        self.reference = linear(width, shared)
        if gives:
            self.value = linear(width, shared)
        if takes:
            self.out, self.feed = linear(shared, width, 0.5), FeedForward(width, hidden)

    def take(self, x: Tensor, weights: Tensor, values: Tensor) -> Tensor:
        taken = weights @ split_heads(values, weights.shape[1]).transpose(1, 2)
        return self.feed(x + self.out(taken.transpose(1, 2).flatten(2)))


class Round(Block):
    def __init__(self, width: int, hidden: int, heads: int, last: bool) -> None:
        super().__init__()
        self.heads, self.last = heads, last
        self.cells = Side(2 * width, width, hidden, gives=not last, takes=True)
        self.tokens = Side(width, width, hidden, gives=True, takes=not last)
        self.sharpness = nn.Parameter(torch.zeros(heads, 1, 1))

    def forward(self, cells: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        c, t = norm(cells), norm(tokens)
        rows = norm(split_heads(self.cells.reference(c), self.heads)).transpose(1, 2)
        columns = norm(split_heads(self.tokens.reference(t), self.heads)).transpose(1, 2)
        similarity = rows * (self.sharpness.exp() * rows.shape[-1] ** -0.5) @ columns.mT
        cells = self.cells.take(cells, similarity.softmax(dim=-1), self.tokens.value(t))
        if not self.last:
            tokens = self.tokens.take(tokens, similarity.mT.softmax(dim=-1), self.cells.value(c))
        return cells, tokens


class BixtWriter(Writer):
    def __init__(
        self, shape: Shape, window: int, tokens_per_note: int, heads: int, rounds: int
    ) -> None:
        super().__init__()
        width, cells = shape.encoder_width, notes_in(window, tokens_per_note)
        self.width = 2 * width
        self.identity = nn.Parameter(torch.randn(1, cells, self.width))
        # With no attention among tokens, this is all that tells their order, so it starts smooth.
        angles = torch.arange(window)[:, None] * torch.logspace(0, -2, width // 2)
        self.places = nn.Parameter(torch.cat([angles.sin(), angles.cos()], dim=-1)[None])
        self.rounds = nn.ModuleList(
            Round(width, shape.hidden, heads, last=index == rounds - 1) for index in range(rounds)
        )

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        cells = self.identity.expand(len(states), -1, -1)
        tokens = norm(states) + self.places[:, : states.shape[1]]
        for refine in self.rounds:
            cells, tokens = refine(cells, tokens)
        return cells

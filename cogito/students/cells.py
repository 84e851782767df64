"""Memory cells: each has its own state, twice as wide as a token's, and keeps its heads apart."""

import torch
from torch import Tensor, nn

from cogito.students.layers import FeedForward, linear, split_heads
from cogito.students.notes import Questions
from cogito.students.writer import Writer


class CellsWriter(Writer):
    def __init__(self, width: int, hidden: int, window: int, cells: int, heads: int) -> None:
        super().__init__()
        self.width, self.heads = 2 * width, heads
        self.identity = nn.Parameter(torch.randn(1, cells, self.width))
        self.questions = Questions(width, window, cells, heads)
        self.value = linear(width, self.width)
        self.out = linear(self.width, self.width)
        self.feed = FeedForward(self.width, hidden)

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        weights, placed = self.questions(states)
        taken = weights @ split_heads(self.value(placed), self.heads).transpose(1, 2)
        return self.feed(self.identity + self.out(taken.transpose(1, 2).flatten(2)))

"""Learned notes: fixed questions choose the tokens, and a note is their weighted mix."""

import torch
from torch import Tensor, nn

from cogito.students.layers import Block, linear, norm
from cogito.students.writer import Writer


class Questions(Block):
    """Learned queries, one for each note and head, that attend over a window."""

    def __init__(self, width: int, window: int, notes: int, heads: int) -> None:
        super().__init__()
        head_width = 2 * width // heads
        self.places = nn.Parameter(0.1 * torch.randn(1, window, width))
        self.queries = nn.Parameter(torch.randn(heads, notes, head_width))
        self.key = linear(width, heads * head_width)
        self.sharpness = nn.Parameter(torch.zeros(heads, 1, 1))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Weights (windows, heads, notes, time), and the states with their place in the window."""
        heads, notes, head_width = self.queries.shape
        placed = norm(states) + self.places[:, : states.shape[1]]
        queries = norm(self.queries) * (self.sharpness.exp() * head_width**-0.5)
        # The queries are the same for every window, so they take the key projection instead.
        probes = (queries @ self.key.weight.view(heads, head_width, -1)).flatten(0, 1)
        scores = probes.expand(len(placed), -1, -1) @ placed.mT
        return scores.unflatten(1, (heads, notes)).softmax(dim=-1), placed


class NotesWriter(Writer):
    """A note has no state of its own, and its heads are averaged."""

    def __init__(self, width: int, window: int, notes: int, heads: int) -> None:
        super().__init__()
        self.width = width
        self.questions = Questions(width, window, notes, heads)

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        weights, placed = self.questions(states)
        return weights.mean(dim=1) @ placed

"""A causal transformer whose state between calls lives in a notebook."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from cogito.specs.size import Shape
from cogito.students.contract import Notebook
from cogito.students.layers import (
    FeedForward,
    SelfAttention,
    ShiftedEmbedding,
    linear,
    norm,
    rotation,
)

# Called in each layer, after its attention, with the layer's index, its input and its positions.
Recall = Callable[[int, Tensor, Tensor], Tensor]


class Decoder(nn.Module):
    def __init__(self, shape: Shape, layers: int) -> None:
        super().__init__()
        self.head_width = shape.width // shape.heads
        self.embed = ShiftedEmbedding(shape.vocabulary, shape.width)
        self.attention = nn.ModuleList(
            SelfAttention(shape.width, shape.heads) for _ in range(layers)
        )
        self.feed = nn.ModuleList(FeedForward(shape.width, shape.hidden) for _ in range(layers))
        self.head = linear(shape.width, shape.vocabulary, 0.1)

    def forward(
        self, tokens: Tensor, state: Notebook, recall: Recall | None = None, logits: bool = True
    ) -> tuple[Tensor, Notebook]:
        """Go on from `state`, which is left as it was. Without `logits`, only fill the cache."""
        state = dict(state)
        start = state["keys.0"].shape[2] if "keys.0" in state else 0
        positions = torch.arange(start, start + tokens.shape[1], device=tokens.device)
        turn = rotation(positions, self.head_width)
        x, state["recent"] = self.embed(tokens, state.get("recent"))
        for index, (attention, feed) in enumerate(zip(self.attention, self.feed, strict=True)):
            keys, values = f"keys.{index}", f"values.{index}"
            if not logits and not start and index == len(self.feed) - 1:
                assert isinstance(attention, SelfAttention)
                state[keys], state[values] = attention.entries(norm(x), turn)
                return x, state
            past = (state[keys], state[values]) if start else None
            x, (state[keys], state[values]) = attention(x, turn, past)
            x = feed(recall(index, x, positions) if recall else x)
        return self.head(norm(x)), state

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
    rotate,
    rotation,
)

# Called in each layer, after its attention, with the layer's index, its input and its positions.
Recall = Callable[[int, Tensor, Tensor], Tensor]


class Decoder(nn.Module):
    """`inputs` is the number of tokens that it reads, if it has some of its own.

    Its layers run `rounds` times over, with the same weights and a cache for each round.
    """

    def __init__(
        self,
        shape: Shape,
        layers: int,
        window: int | None = None,
        inputs: int | None = None,
        rounds: int = 1,
    ) -> None:
        super().__init__()
        self.head_width, self.window = shape.width // shape.heads, window
        self.depth = layers * rounds
        self.embed = ShiftedEmbedding(inputs or shape.vocabulary, shape.width)
        self.attention = nn.ModuleList(
            SelfAttention(shape.width, shape.heads, window) for _ in range(layers)
        )
        self.feed = nn.ModuleList(FeedForward(shape.width, shape.hidden) for _ in range(layers))
        self.head = linear(shape.width, shape.vocabulary, 0.1)

    def forward(
        self, tokens: Tensor, state: Notebook, recall: Recall | None = None, logits: bool = True
    ) -> tuple[Tensor, Notebook]:
        """Go on from `state`, which is left as it was. Without `logits`, only fill the cache."""
        only_entries = not logits and not state and self.window is None
        state = dict(state)
        x, positions, turn = self.enter(tokens, state)
        for index in range(self.depth):
            attention, feed = (part[index % len(part)] for part in (self.attention, self.feed))
            if only_entries and index == self.depth - 1:
                assert isinstance(attention, SelfAttention)
                state[f"keys.{index}"], state[f"values.{index}"] = attention.entries(norm(x), turn)
                return x, state
            x = self.attend(index, x, turn, state)
            x = feed(recall(index, x, positions) if recall else x)
        return self.leave(x, turn, state), state

    # The parts of a pass, for a student that runs them in its own order. Each updates `state`.

    def enter(self, tokens: Tensor, state: Notebook) -> tuple[Tensor, Tensor, Tensor]:
        """The embeddings, their positions and their turns."""
        x, state["recent"] = self.embed(tokens, state.get("recent"))
        return x, *self.place(x, state)

    def place(self, x: Tensor, state: Notebook) -> tuple[Tensor, Tensor]:
        start = state["keys.0"].shape[2] if "keys.0" in state else 0
        positions = torch.arange(start, start + x.shape[1], device=x.device)
        return positions, rotation(positions, self.head_width)

    def attend(self, index: int, x: Tensor, turn: Tensor, state: Notebook) -> Tensor:
        keys, values = f"keys.{index}", f"values.{index}"
        past = (state[keys], state[values]) if keys in state else None
        x, (state[keys], state[values]) = self.attention[index % len(self.feed)](x, turn, past)
        return x

    def leave(self, x: Tensor, turn: Tensor, state: Notebook) -> Tensor:
        """The logits. A window's cache is turned back to start at 0, so it needs no counter."""
        if self.window is not None:
            kept = state["keys.0"].shape[2]
            last = rotation(torch.arange(kept - 1, kept, device=x.device), self.head_width)
            shift = rotate(turn[-1:].flatten(-2), last, back=True).view_as(last)
            for name in [name for name in state if name.startswith(("keys.", "values."))]:
                state[name] = rotate(state[name], shift, back=True)
        return self.head(norm(x))

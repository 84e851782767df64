"""A host for a plain causal layer, built as zoology builds a sequence mixer."""

from typing import Any

import torch
from torch import Tensor, nn

from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.layers import FeedForward, ShiftedEmbedding, linear, norm


class MixerStudent(Student):
    """The layer shows no state, so the notebook is the book itself, and `read` reads it again."""

    def __init__(
        self, shape: Shape, layer: type[nn.Module], options: dict[str, Any], positions: bool
    ) -> None:
        super().__init__()
        self.positions = positions
        self.embed = ShiftedEmbedding(shape.vocabulary, shape.width)
        self.mixers = nn.ModuleList(
            layer(d_model=shape.width, layer_idx=index, **options) for index in range(shape.layers)
        )
        self.feed = nn.ModuleList(FeedForward(shape.width, shape.hidden) for _ in self.mixers)
        self.head = linear(shape.width, shape.vocabulary, 0.1)

    def write(self, book: Tensor) -> Notebook:
        return {"book": book}

    def read(self, notebook: Notebook, tokens: Tensor) -> Tensor:
        x = self.embed(torch.cat([notebook["book"], tokens], dim=1))[0]
        if self.positions:
            time, width = x.shape[1:]
            speeds = torch.logspace(0, -4, width // 2, device=x.device)
            angles = torch.arange(time, device=x.device)[:, None] * speeds
            x = x + torch.cat([angles.sin(), angles.cos()], dim=-1)
        for mixer, feed in zip(self.mixers, self.feed, strict=True):
            mixed = mixer(norm(x))
            if not isinstance(mixed, Tensor) or mixed.shape != x.shape:
                name = type(mixer).__name__
                raise TypeError(f"{name} must return one tensor of shape (batch, time, d_model)")
            x = feed(x + mixed)
        return self.head(norm(x[:, -tokens.shape[1] :]))

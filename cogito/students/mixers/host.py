"""The one host of every causal layer, so that a comparison is between layers."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.layers import FeedForward, ShiftedEmbedding, linear, norm
from cogito.students.mixers.carrier import Carrier
from cogito.students.mixers.conventions import build_layer, share_options, state_keyword
from cogito.students.windows import chunks


class MixerStudent(Student):
    """The layers' states are the notebook. If none has one, it is the book, which is read again.

    `layer` is a class, or a list of them that take turns.
    """

    def __init__(self, shape: Shape, layer: Any, options: dict[str, Any], positions: bool) -> None:
        super().__init__()
        self.positions, classes = positions, layer if isinstance(layer, list) else [layer]
        kinds = list(zip(classes, share_options(classes, options), strict=True))
        self.embed = ShiftedEmbedding(shape.vocabulary, shape.width)
        turns = (kinds[depth % len(kinds)] for depth in range(max(shape.layers, len(kinds))))
        self.mixers = nn.ModuleList(
            build_layer(cls, shape.width, depth, own) for depth, (cls, own) in enumerate(turns)
        )
        self.takes_state = any(map(state_keyword, self.mixers))
        self.feed = nn.ModuleList(FeedForward(shape.width, shape.hidden) for _ in self.mixers)
        self.head = linear(shape.width, shape.vocabulary, 0.1)

    @cached_property
    def carriers(self) -> list[Carrier]:
        """Made at the first call, because some layers run only on the device."""
        width, device = self.head.in_features, self.head.weight.device
        return [Carrier(layer, depth, width, device) for depth, layer in enumerate(self.mixers)]

    @property
    def advances(self) -> bool:
        return self.takes_state and any(carrier.chunk for carrier in self.carriers)

    def write(self, book: Tensor) -> Notebook:
        if not self.advances:
            return {"book": book}
        notebook: Notebook = {}
        for chunk in chunks(book):
            notebook = self._carry(notebook, chunk)[1]
        return notebook

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        if self.advances:
            x, notebook = self._carry(notebook, tokens)
            return self.head(norm(x)), notebook
        text = torch.cat([notebook["book"], tokens], dim=1)
        x = self._placed(self.embed(text)[0], 0)
        for carrier, feed in zip(self.carriers, self.feed, strict=True):
            x = feed(x + carrier.whole(norm(x)))
        return self.head(norm(x[:, -tokens.shape[1] :])), {"book": text}

    def _placed(self, x: Tensor, start: int) -> Tensor:
        if not self.positions:
            return x
        speeds = torch.logspace(0, -4, x.shape[2] // 2, device=x.device)
        angles = torch.arange(start, start + x.shape[1], device=x.device)[:, None] * speeds
        return x + torch.cat([angles.sin(), angles.cos()], dim=-1)

    def _carry(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        seen = int(notebook["seen"][0]) if notebook else 0
        x, recent = self.embed(tokens, notebook.get("recent"))
        x, after = self._placed(x, seen), {"recent": recent}
        after["seen"] = torch.full((len(x),), seen + x.shape[1], device="cpu")
        for depth, (carrier, feed) in enumerate(zip(self.carriers, self.feed, strict=True)):
            own = f"{depth}."
            given = {k.removeprefix(own): v for k, v in notebook.items() if k.startswith(own)}
            mixed, kept = carrier.advance(given, norm(x))
            x, after = feed(x + mixed), after | {own + name: v for name, v in kept.items()}
        return x, after

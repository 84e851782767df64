"""What a reasoner runs on: a decoder that takes embeddings, and can be tapped after each layer."""

from collections.abc import Callable

from torch import Tensor, nn

from cogito.specs.size import Shape
from cogito.students.contract import Notebook
from cogito.students.decoder import Decoder
from cogito.students.layers import norm

# Given how many layers have run and their output, it returns what the next layer takes.
Tap = Callable[[int, Tensor], Tensor]


class BaseDecoder(nn.Module):
    """`embed` and `run` update `state`, which holds the cache."""

    width: int
    depth: int
    pretrained: bool

    def table(self, tokens: Tensor) -> Tensor:
        """Each token's own embedding."""
        raise NotImplementedError

    def embed(self, tokens: Tensor, state: Notebook) -> Tensor:
        return self.table(tokens)

    def run(self, x: Tensor, state: Notebook, tap: Tap) -> Tensor:
        """The last layer's normalised output."""
        raise NotImplementedError

    def logits(self, top: Tensor) -> Tensor:
        raise NotImplementedError


class Scratch(BaseDecoder):
    pretrained = False

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.width, self.depth = shape.width, shape.layers
        self.decoder = Decoder(shape, shape.layers)

    def table(self, tokens: Tensor) -> Tensor:
        return self.decoder.embed.table(tokens)

    def embed(self, tokens: Tensor, state: Notebook) -> Tensor:
        x, state["recent"] = self.decoder.embed(tokens, state.get("recent"))
        return x

    def run(self, x: Tensor, state: Notebook, tap: Tap) -> Tensor:
        turn = self.decoder.place(x, state)[1]
        for index, feed in enumerate(self.decoder.feed):
            x = tap(index + 1, feed(self.decoder.attend(index, x, turn, state)))
        return norm(x)

    def logits(self, top: Tensor) -> Tensor:
        return self.decoder.head(top)

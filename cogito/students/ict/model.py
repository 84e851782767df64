"""The Implicit Chain Transformer: an intent vector goes from a top layer to the next token.

The dense form moves the intent at every token. The sparse form adds a think token after every few
tokens and moves it only there, so the tokens of a block share one intent and run together.
`read` and `advance` are always the true recurrence. Parallel passes only approximate it, in
training.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs import ict as options
from cogito.specs.base import InputError
from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.decoder import Decoder
from cogito.students.layers import Block, linear, norm
from cogito.students.windows import chunks

EXPANSION = 4
# From this depth on, the intent comes from the second last layer.
DEEP = 8


class GenMlp(Block):
    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = EXPANSION * width
        self.layers = nn.ModuleList(
            nn.Sequential(linear(width, hidden), nn.GELU(), linear(hidden, width, 0.5))
            for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = norm(x)
        for layer in self.layers:
            x = norm(x + layer(x))
        return x


class Fuse(Block):
    """Its MLP is gated, because a move acts on a state by a product."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = linear(2 * width, 4 * width), linear(2 * width, width, 0.5)

    def forward(self, x: Tensor, intent: Tensor) -> Tensor:
        gate, value = self.up(torch.cat([norm(x), intent.expand_as(x)], dim=-1)).chunk(2, dim=-1)
        return x + intent + self.down(F.gelu(gate) * value)


class ImplicitChain(Student):
    static = True

    def __init__(self, shape: Shape, **given: Any) -> None:
        super().__init__()
        if shape.layers < 2:
            raise InputError("an intent passes between two layers, and this size has only one.")
        spec = options.IctOptions(**given)
        self.period, self.method, self.think = spec.period, spec.training, shape.vocabulary
        self.passes = spec.training.passes if isinstance(spec.training, options.Passes) else None
        self.span = spec.period + 1 if spec.period else 1  # of a block, with its think token
        self.source = shape.layers - 1 - (shape.layers >= DEEP)
        inputs = shape.vocabulary + bool(spec.period)
        self.decoder = Decoder(shape, shape.layers, spec.window, inputs)
        self.generate, self.fuse = GenMlp(shape.width), Fuse(shape.width)

    def write(self, book: Tensor) -> Notebook:
        notebook: Notebook = {}
        for chunk in chunks(book):
            passes = self.passes if self.training else None
            notebook = self.run(notebook, chunk, passes)[1]
        return notebook

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        return self.run(notebook, tokens)

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> Tensor | None:
        return self.run(notebook, tokens, self.passes)[0] if self.passes else None

    def run(
        self, notebook: Notebook, tokens: Tensor, passes: int | None = None
    ) -> tuple[Tensor, Notebook]:
        state = dict(notebook)
        # How far the open block has come is kept as a width, which the host can read for free.
        phase = state["phase"].shape[1] - 1 if "phase" in state else 0
        text, places = self._with_think_tokens(tokens, phase)
        state["phase"] = torch.zeros_like(text[:, :1]).repeat(
            1, (phase + text.shape[1]) % self.span + 1
        )
        x, _, turn = self.decoder.enter(text, state)
        x = self.decoder.feed[0](self.decoder.attend(0, x, turn, state))
        state.setdefault("intent", torch.zeros_like(x[:, :1]))
        if passes:
            x = self._in_passes(x, turn, state, phase, passes)
        else:
            x = self._in_order(x, turn, state, phase)
        return self.decoder.leave(x.index_select(1, places), turn, state), state

    def _with_think_tokens(self, tokens: Tensor, phase: int) -> tuple[Tensor, Tensor]:
        """The text to read, and the places of the given tokens in it."""
        places = torch.arange(tokens.shape[1], device=tokens.device)
        if self.period is None:
            return tokens, places
        places = places + (places + phase) // self.period
        thinks = (phase + tokens.shape[1]) // self.period
        text = tokens.new_full((len(tokens), tokens.shape[1] + thinks), self.think)
        return text.index_copy(1, places, tokens), places

    def _upper(
        self, x: Tensor, intent: Tensor, turn: Tensor, state: Notebook
    ) -> tuple[Tensor, Tensor]:
        """Every layer but the first: the last one's output, and the source of the next intent."""
        x = source = self.fuse(x, intent)
        for index in range(1, len(self.decoder.feed)):
            x = self.decoder.feed[index](self.decoder.attend(index, x, turn, state))
            source = x if index == self.source else source
        return x, source.detach() if isinstance(self.method, options.StopGradient) else source

    def _in_order(self, x: Tensor, turn: Tensor, state: Notebook, phase: int) -> Tensor:
        cuts, tops = list(range(self.span - phase, x.shape[1], self.span)), []
        sizes = [b - a for a, b in zip([0, *cuts], [*cuts, x.shape[1]], strict=True)]
        for block, turns in zip(x.split(sizes, dim=1), turn.split(sizes), strict=True):
            top, source = self._upper(block, state["intent"], turns, state)
            tops.append(top)
            if not (phase := (phase + block.shape[1]) % self.span):
                state["intent"] = self.generate(source[:, -1:])
        return torch.cat(tops, dim=1)

    def _in_passes(
        self, x: Tensor, turn: Tensor, state: Notebook, phase: int, passes: int
    ) -> Tensor:
        """Each pass takes its intents from the pass before, and so gets one more block right."""
        before, time = dict(state), x.shape[1]
        block = (torch.arange(time, device=x.device) + phase) // self.span
        intents = F.pad(before["intent"], (0, 0, 0, (time + phase) // self.span))
        for _ in range(passes):
            after = dict(before)
            top, source = self._upper(x, intents.index_select(1, block), turn, after)
            moved = self.generate(source[:, self.span - 1 - phase :: self.span])
            intents = torch.cat([before["intent"], moved], dim=1)
        state.update(after, intent=intents[:, -1:])
        return top

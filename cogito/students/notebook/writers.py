"""Writers turn a window's token states into notes: tokens, averages, learned notes or cells."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.base import InputError
from cogito.specs.size import Shape
from cogito.students.layers import Block, FeedForward, linear, norm, split_heads
from cogito.students.windows import blocks


class Writer(nn.Module):
    """Built as `Writer(shape, window, **options)`."""

    width: int  # of a note
    # A writer whose notes each cover one stretch of tokens gives its length here. The stretches
    # that two windows share are then written once, by the window that saw what came before them.
    stretch: int | None = None

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        """(windows, time, encoder width) states and their tokens, to (windows, notes, width)."""
        raise NotImplementedError

    def reconstruction_loss(self, shape: Shape) -> nn.Module | None:
        """A loss on each stretch's tokens and the notebook's values. Optional."""
        return None


def notes_in(window: int, tokens_per_note: int) -> int:
    if window % tokens_per_note:
        raise InputError(
            f"writer.tokens_per_note: {tokens_per_note} does not divide this size's "
            f"window of {window} tokens. Use a power of two up to {window}."
        )
    return window // tokens_per_note


class TokensWriter(Writer):
    """No compression: every token is a note."""

    stretch = 1

    def __init__(self, shape: Shape, window: int) -> None:
        super().__init__()
        self.width = shape.encoder_width

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        return states


class AverageWriter(Writer):
    """With an anchor, each average is followed by a few of its tokens, uncompressed.

    They start at the stretch's rarest token, which is the marker before a key if there is one.
    """

    stretch: int

    def __init__(
        self, shape: Shape, window: int, tokens_per_note: int, reconstruction: float, anchor: int
    ) -> None:
        super().__init__()
        self.width, self.stretch = shape.encoder_width, window // notes_in(window, tokens_per_note)
        self.reconstruction, self.anchor = reconstruction, anchor

    def reconstruction_loss(self, shape: Shape) -> nn.Module | None:
        return Reconstruction(shape, self) if self.reconstruction else None

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        notes = blocks(states, self.stretch).mean(dim=2)
        if not self.anchor:
            return notes
        rows, time = windows.shape
        counts = (windows[:, :, None] == windows[:, None]).sum(dim=-1)
        places = torch.arange(time, device=windows.device)
        rarest = blocks(counts * time + places, self.stretch).amin(dim=-1) % time
        kept = (rarest[..., None] + places[: self.anchor]).clamp(max=time - 1)
        anchors = states[torch.arange(rows, device=windows.device)[:, None, None], kept]
        return torch.cat([notes[:, :, None], anchors], dim=2).flatten(1, 2)


class Reconstruction(nn.Module):
    """A loss that asks each average's entry in the notebook to give its tokens back."""

    def __init__(self, shape: Shape, writer: AverageWriter) -> None:
        super().__init__()
        self.weight, self.every = writer.reconstruction, 1 + writer.anchor
        self.head = linear(shape.width, writer.stretch * shape.vocabulary, 0.1)

    def forward(self, stretches: Tensor, values: Tensor) -> Tensor:
        """The tokens of each average, (batch, averages, tokens), against the notebook's values."""
        averages = values.transpose(1, 2).flatten(2)[:, :: self.every]
        logits = self.head(norm(averages)).unflatten(-1, (stretches.shape[-1], -1))
        loss = F.cross_entropy(logits.flatten(0, 2), stretches.flatten())
        return self.weight * loss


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
    """A note is a weighted mix of tokens. It has no state, and its heads are averaged."""

    def __init__(self, shape: Shape, window: int, tokens_per_note: int, heads: int) -> None:
        super().__init__()
        self.width = shape.encoder_width
        self.questions = Questions(self.width, window, notes_in(window, tokens_per_note), heads)

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        weights, placed = self.questions(states)
        return weights.mean(dim=1) @ placed


class CellsWriter(Writer):
    """Each cell has its own state, twice as wide as a token's, and keeps its heads apart."""

    def __init__(self, shape: Shape, window: int, tokens_per_note: int, heads: int) -> None:
        super().__init__()
        width, cells = shape.encoder_width, notes_in(window, tokens_per_note)
        self.width, self.heads = 2 * width, heads
        self.identity = nn.Parameter(torch.randn(1, cells, self.width))
        self.questions = Questions(width, window, cells, heads)
        self.value = linear(width, self.width)
        self.out = linear(self.width, self.width)
        self.feed = FeedForward(self.width, shape.hidden)

    def forward(self, states: Tensor, windows: Tensor) -> Tensor:
        weights, placed = self.questions(states)
        taken = weights @ split_heads(self.value(placed), self.heads).transpose(1, 2)
        return self.feed(self.identity + self.out(taken.transpose(1, 2).flatten(2)))

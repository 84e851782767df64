"""Notes that are plain averages of token states, and the two repairs that were tried on them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs import notebook as options
from cogito.specs.size import Shape
from cogito.students.layers import linear, norm
from cogito.students.windows import blocks
from cogito.students.writer import Writer


class AverageWriter(Writer):
    """With an anchor, each average is followed by a few of its tokens, uncompressed.

    They start at the stretch's rarest token, which is the marker before a key if there is one.
    """

    stretch: int

    def __init__(self, shape: Shape, spec: options.AverageWriter) -> None:
        super().__init__()
        self.width, self.stretch, self.anchor = (
            shape.encoder_width,
            spec.tokens_per_note,
            spec.anchor,
        )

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

    def __init__(self, shape: Shape, spec: options.AverageWriter) -> None:
        super().__init__()
        self.spec = spec
        self.head = linear(shape.width, spec.tokens_per_note * shape.vocabulary, 0.1)

    def forward(self, stretches: Tensor, values: Tensor) -> Tensor:
        """The tokens of each average, (batch, averages, tokens), against the notebook's values."""
        averages = values.transpose(1, 2).flatten(2)[:, :: 1 + self.spec.anchor]
        logits = self.head(norm(averages)).unflatten(-1, (stretches.shape[-1], -1))
        loss = F.cross_entropy(logits.flatten(0, 2), stretches.flatten())
        return self.spec.reconstruction * loss

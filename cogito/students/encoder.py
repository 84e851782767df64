"""Give each token of a window its context, before any note is written."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from cogito.specs import notebook as options
from cogito.specs.notebook import SHIFT
from cogito.specs.size import Shape
from cogito.students.layers import FeedForward, SelfAttention, ShiftedEmbedding, rotation

HEAD_WIDTH = 32
# The first head leans towards near tokens, and towards earlier ones, by these logits a token.
LEAN_BACK, LEAN_AHEAD = 0.15, 0.3


class Encoder(nn.Module):
    def __init__(self, shape: Shape, spec: options.Encoder) -> None:
        super().__init__()
        width, layers = shape.encoder_width, getattr(spec, "layers", 0)
        self.heads = max(1, width // HEAD_WIDTH) if width % HEAD_WIDTH == 0 else 1
        two_way = not isinstance(spec, options.CausalEncoder)
        self.embed = ShiftedEmbedding(shape.vocabulary, width, two_way)
        self.attention = nn.ModuleList(SelfAttention(width, self.heads) for _ in range(layers))
        hidden = max(1, shape.hidden * width // shape.width)
        self.feed = nn.ModuleList(FeedForward(width, hidden) for _ in range(layers))
        # How far back each layer sees. The embedding's shift has used some of the reach already.
        self.spans: list[int | None] = [None] * layers
        if isinstance(spec, options.CausalEncoder):
            self.spans = [(spec.reach - SHIFT + layer) // layers for layer in range(layers)]

    def forward(self, windows: Tensor, keep: Callable[[Tensor], Tensor] = lambda x: x) -> Tensor:
        """(windows, time) tokens to (windows, time, width) states, or those that `keep` picks."""
        x = self.embed(windows)[0]
        positions = torch.arange(windows.shape[1], device=windows.device)
        turn = rotation(positions, x.shape[-1] // self.heads)
        back = positions[:, None] - positions
        for attention, feed, span in zip(self.attention, self.feed, self.spans, strict=True):
            bias = x.new_zeros(1, self.heads, *back.shape)
            bias[:, 0] = torch.where(back < 0, LEAN_AHEAD * back, -LEAN_BACK * back)
            if span is not None:
                bias.masked_fill_((back < 0) | (back > span), -torch.inf)
            x = attention(x, turn, bias=bias)[0]
            x = feed(keep(x) if feed is self.feed[-1] else x)
        return x if self.feed else keep(x)

"""An address that the writer and the reader work out alike, from the last few tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.students.layers import norm

REACH = 16
SHARE = 0.5
FADE = 0.85  # at the start, of a token's weight for each step back


class ContextAddress(nn.Module):
    """A note is filed under the tokens before it, and the reader asks under those that it has read.

    With one set of weights on both sides, the same words give the same address from the first step.
    """

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary, width)
        weights = FADE ** torch.arange(REACH - 1, -1, -1)
        self.mix = nn.Parameter(torch.randn(width, 1, REACH).sign() * weights / weights.norm())
        # How much the encoder's keys, and the reader's queries, add to it.
        self.shares = nn.Parameter(torch.full((2, width), SHARE))

    def forward(self, tokens: Tensor, before: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The address of what follows each token, and what to pass as `before` next time."""
        x = self.table(tokens)
        x = F.pad(x, (0, 0, REACH - 1, 0)) if before is None else torch.cat([before, x], dim=1)
        # As an image with its channels last, for which a CPU has a quick kernel.
        mixed = F.conv2d(x.mT[:, :, None], self.mix[:, None], groups=len(self.mix))
        return mixed[:, :, 0].mT, x[:, 1 - REACH :].clone()

    def of_notes(self, windows: Tensor) -> Tensor:
        return F.pad(self(windows)[0], (0, 0, 1, -1))

    def keys(self, address: Tensor, learned: Tensor) -> Tensor:
        return address + self.shares[0] * norm(learned)

    def queries(self, address: Tensor, learned: Tensor) -> Tensor:
        return address[:, :, None] + self.shares[1] * norm(learned)

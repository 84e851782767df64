"""A recurrent layer to edit: linear attention, whose heads forget at rates that they learn."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CHUNK = 64


class Template(nn.Module):
    def __init__(self, d_model: int, heads: int = 2) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(d_model, 3 * d_model, bias=False)
        self.forget = nn.Linear(d_model, heads, bias=False)
        self.out = nn.Linear(d_model, d_model, bias=False)

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """(batch, time, d_model) to the same, and the state to go on from. That is the notebook."""
        if state is None:
            side = x.shape[2] // self.heads
            state = x.new_zeros(len(x), self.heads, side, side)
        outputs = []
        for part in x.split(CHUNK, dim=1):
            q, k, v = self.qkv(part).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            q, k = F.normalize(q, dim=-1), F.normalize(k, dim=-1)
            # The logarithm of the share that is left, from the part's start to each token.
            left = -F.softplus(self.forget(part).float() - 6).cumsum(dim=1).mT[..., None]
            fading = (left - left.mT).tril().exp().tril()
            outputs.append((q @ k.mT * fading) @ v + (q * left.exp()) @ state)
            last = left[:, :, -1:]
            state = state * last.exp() + (k * (last - left).exp()).mT @ v
        y = torch.cat(outputs, dim=2)
        return self.out(F.layer_norm(y, y.shape[-1:]).transpose(1, 2).flatten(2)), state

"""A causal layer to edit: attention, whose heads lean by different amounts to recent tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Template(nn.Module):
    def __init__(self, d_model: int, layer_idx: int, heads: int = 2) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(d_model, 3 * d_model, bias=False)
        self.out = nn.Linear(d_model, d_model, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, time, d_model) to the same. No position may depend on a later one."""
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        places = torch.arange(x.shape[1], device=x.device)
        back = places[:, None] - places
        slopes = torch.linspace(0.25, 0, self.heads, device=x.device)[:, None, None]
        bias = (-slopes * back).masked_fill(back < 0, -torch.inf)
        y = F.scaled_dot_product_attention(q, k, v, attn_mask=bias[None].to(q.dtype))
        return self.out(y.transpose(1, 2).flatten(2))

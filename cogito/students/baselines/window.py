"""Attention over the last few tokens."""

import torch
from torch import Tensor, nn

from cogito.students.baselines.linear import State, checked
from cogito.students.layers import SelfAttention, rotation


class SlidingWindow(nn.Module):
    """Full attention's own layer. It keeps a key and a value of half `state_size` tokens."""

    def __init__(self, d_model: int, state_size: int = 32, heads: int = 2) -> None:
        super().__init__()
        checked(state_size, heads, d_model)
        self.attention = SelfAttention(d_model, heads, window=state_size // 2 + 1)

    def forward(self, x: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        seen = state["seen"] if state else torch.zeros(len(x), dtype=torch.long, device=x.device)
        places = seen[0] + torch.arange(x.shape[1], device=x.device)
        turn = rotation(places, x.shape[2] // self.attention.heads)
        y, (keys, values) = self.attention(
            x, turn, (state["keys"], state["values"]) if state else None
        )
        return y - x, {"keys": keys, "values": values, "seen": seen + x.shape[1]}

"""The one recurrence of every linear baseline, worked out a chunk at a time.

For each token, with a state S of (key, value):

    S = exp(decay) * S
    S = S + outer(k, v)                          or, with the delta rule,
    S = S + outer(k, strength * (v - k @ S))
    y = q @ S
"""

import torch
from torch import Tensor
from torch.nn import functional as F

CHUNK = 32
# A channel's decay is split between query and key, and a chunk's sum of it must fit a float32.
FASTEST_CHANNEL_DECAY = -2.5


def recur(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    state: Tensor,
    decay: Tensor | None = None,
    strength: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Each input is (batch, heads, time, width), and gives the outputs and the last state.

    `decay` is a logarithm, with a width of 1 or of the keys'. `strength` has a width of 1. Queries
    and keys may have one head, which all share.
    """
    time, size = v.shape[2], min(CHUNK, v.shape[2])

    def chunked(x: Tensor) -> Tensor:
        """Padding neither writes nor decays."""
        padded = F.pad(x, (0, 0, 0, -time % size)) if time % size else x
        return padded.float().contiguous().unflatten(2, (-1, size))

    with torch.autocast(v.device.type, enabled=False):
        q, k, v = map(chunked, (q, k, v))
        since_start = None if decay is None else chunked(decay).cumsum(dim=3)
        pairs = _Pairs(k, since_start)
        from_state, into_state, kept = q, k, None
        if since_start is not None:
            whole = since_start[..., -1:, :]
            from_state, into_state = q * pairs.left, k * (whole - since_start).exp()
            kept = whole.exp().mT.unbind(2)
        erasers = None
        if strength is not None:
            # What each token really writes, given the chunk's earlier ones, solves one system.
            strength, unit = chunked(strength), torch.eye(size, device=v.device)
            overlaps = strength * pairs.of(k)
            solved = torch.linalg.solve_triangular(overlaps, unit, upper=False, unitriangular=True)
            solved = solved * strength.mT
            v, erasers = solved @ v, (solved @ (k * pairs.left if kept else k)).unbind(2)
        states, written = [], []
        for n, (keys, values) in enumerate(zip(into_state.unbind(2), v.unbind(2), strict=True)):
            states.append(state)
            written.append(values - erasers[n] @ state if erasers else values)
            state = (state * kept[n] if kept else state) + keys.mT @ written[-1]
        v = torch.stack(written, dim=2) if erasers else v
        y = pairs.of(q) @ v + from_state @ torch.stack(states, dim=2)
    return y.flatten(2, 3)[:, :, :time], state


class _Pairs:
    """Within a chunk, each token's product with the keys up to it, as those have decayed since."""

    def __init__(self, k: Tensor, since_start: Tensor | None) -> None:
        self.k, self.by_channel = k, since_start is not None and since_start.shape[-1] > 1
        self.weights = torch.ones(k.shape[3], k.shape[3], device=k.device).tril()
        if since_start is not None:
            self.left = since_start.exp()
            if self.by_channel:
                self.k = k * (-since_start).exp()
            else:
                self.weights = ((since_start - since_start.mT) * self.weights).exp() * self.weights

    def of(self, x: Tensor) -> Tensor:
        if self.by_channel:  # whose products with later keys may overflow
            return ((x * self.left) @ self.k.mT).tril()
        return x @ self.k.mT * self.weights

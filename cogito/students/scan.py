"""Slot values after every write, without a loop over the tokens.

Given the write weights w, each slot follows v = (1 - w) v + w c. Within a chunk, what is left of
each write is the exponential of a difference of cumulative logs. It is masked before the
exponential, so nothing overflows.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

CHUNK = 8
# A write leaves at least this much of a slot, so that its log is finite.
LEAST_KEPT = 1e-6


class Scan:
    """Of (batch, slots, width) values, (batch, time, slots) weights and (batch, time, width)."""

    def __init__(self, values: Tensor, weights: Tensor, content: Tensor) -> None:
        self.time = weights.shape[1]
        if self.time == 1:  # as in decoding
            self.last = torch.lerp(values, content, weights.mT)
            return
        weights, self.content = self._chunks(weights), self._chunks(content)
        logs = torch.log1p(-weights.clamp(max=1 - LEAST_KEPT)).cumsum(dim=2)
        later = logs.new_full((CHUNK, CHUNK), -torch.inf).triu(1)[..., None]
        # (batch, chunks, read at, written at, slots)
        self.shares = (logs[:, :, :, None] - logs[:, :, None] + later).exp() * weights[:, :, None]
        self.left = logs.exp()
        added, starts = self.shares[:, :, -1].mT @ self.content, [values]
        for new, left in zip(added.unbind(1), self.left[:, :, -1, :, None].unbind(1), strict=True):
            starts.append(torch.addcmul(new, left, starts[-1]))
        self.last, self.starts = starts[-1], torch.stack(starts[:-1], dim=1)

    def _chunks(self, x: Tensor) -> Tensor:
        return F.pad(x, (0, 0, 0, -self.time % CHUNK)).unflatten(1, (-1, CHUNK))

    def recall(self, attention: Tensor) -> Tensor:
        """Each token's mix of the slots, (batch, time, slots), as they are after its own write."""
        if self.time == 1:
            return attention @ self.last
        attention = self._chunks(attention)
        mix = (self.shares * attention[:, :, :, None]).sum(dim=-1)
        found = mix @ self.content + (attention * self.left) @ self.starts
        return found.flatten(1, 2)[:, : self.time]

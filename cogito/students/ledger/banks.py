"""Where a ledger's writes go: into a fixed number of slots, or each into a new one."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

# Given a token's place and what it recalls, (batch, 1, width), it returns what that token commits.
Relay = Callable[[int, Tensor], Tensor]
OPENS_AT = 0.5  # the gate above which a token is given a slot


class Slots(NamedTuple):
    keys: Tensor  # (batch, slots, key width + 1), of which the last is how full the slot is
    values: Tensor  # (batch, slots, width)


class Bank:
    """The slots while some tokens write. Where they write is settled before what they write."""

    weights: Tensor  # (batch, time, slots)

    def attention(self, query: Tensor) -> Tensor:
        """(batch, time, slots), by the keys as they are after each token's own write."""
        raise NotImplementedError

    def relayed(self, values: Tensor, attention: Tensor, relay: Relay) -> Tensor:
        """The content of each token in turn, from the values as they are before its write."""
        raise NotImplementedError

    def written(self, values: Tensor, content: Tensor) -> tuple[Callable[[Tensor], Tensor], Slots]:
        """What an attention then recalls, and the slots at the end."""
        raise NotImplementedError


class Fixed(Bank):
    def __init__(self, weights: Tensor, keys: Tensor) -> None:
        self.weights, self.keys = weights, keys  # keys are (batch, time, slots, key width + 1)

    def attention(self, query: Tensor) -> Tensor:
        return (self.keys[..., :-1] * query[:, :, None]).sum(dim=-1).softmax(dim=-1)

    def relayed(self, values: Tensor, attention: Tensor, relay: Relay) -> Tensor:
        content, steps = [], (attention.split(1, dim=1), self.weights[..., None].unbind(1))
        for place, (looks, share) in enumerate(zip(*steps, strict=True)):
            content.append(relay(place, torch.bmm(looks, values)))
            values = torch.lerp(values, content[-1], share)
        return torch.cat(content, dim=1)

    def written(self, values: Tensor, content: Tensor) -> tuple[Callable[[Tensor], Tensor], Slots]:
        scan = Scan(values, self.weights, content)
        return scan.recall, Slots(self.keys[:, -1], scan.last)


class Growing(Bank):
    """A token whose gate is open gets a slot of its own, which nothing overwrites."""

    def __init__(self, before: Tensor, key: Tensor, gate: Tensor, training: bool) -> None:
        # A shut gate keeps its gradient, so that it can open again.
        fullness = gate - (gate * (gate <= OPENS_AT)).detach()
        self.keys = torch.cat([before, torch.cat([key, fullness], dim=-1)], dim=1)
        self.weights, self.old, self.training = fullness, before.shape[1], training

    def attention(self, query: Tensor) -> Tensor:
        keys, fullness = self.keys[..., :-1], self.keys[:, None, :, -1]
        later = query.new_full((query.shape[1], keys.shape[1]), -torch.inf).triu(self.old + 1)
        scores = query @ keys.mT + later
        best = scores.detach().masked_fill(fullness == 0, -torch.inf).amax(dim=-1, keepdim=True)
        shares = (scores - best).clamp(max=0).exp() * fullness
        return shares / shares.sum(dim=-1, keepdim=True)

    def relayed(self, values: Tensor, attention: Tensor, relay: Relay) -> Tensor:
        content, found = [], attention[..., : self.old] @ values
        for place, shares in enumerate(attention[..., self.old :, None].unbind(2)):
            content.append(relay(place, found[:, place, None]))
            found = torch.addcmul(found, shares, content[-1])
        return torch.cat(content, dim=1)

    def written(self, values: Tensor, content: Tensor) -> tuple[Callable[[Tensor], Tensor], Slots]:
        values = torch.cat([values, content], dim=1)
        slots = Slots(self.keys, values)
        # Training keeps the empty slots, for their gradient and so that its shapes are fixed.
        if not self.training:
            empty = self.keys[..., -1:] == 0
            kept = empty.argsort(dim=1, stable=True)[:, : int((~empty).sum(dim=1).max())]
            slots = Slots(*(x.masked_fill(empty, 0).take_along_dim(kept, dim=1) for x in slots))
        return lambda attention: attention @ values, slots


CHUNK = 8
# A write leaves at least this much of a slot, so that its log is finite.
LEAST_KEPT = 1e-6


class Scan:
    """Slot values after every write v = (1 - w) v + w c, without a loop over the tokens.

    They are (batch, slots, width), the weights (batch, time, slots) and the content (batch, time,
    width). Within a chunk, what is left of each write is the exponential of a difference of
    cumulative logs. It is masked before the exponential, so nothing overflows.
    """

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

"""The Reasoning Ledger: slots outside the residual stream, written at one layer and read at three.

The article leaves the affinity bias undefined. Here it is a learned similarity to each slot's fixed
tag, less a learned penalty on how full the slot is. Keys are narrow, because where a token writes
depends on the keys that earlier tokens wrote, and that part has no scan.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.reasoner import LedgerOptions
from cogito.students.layers import linear, norm

ARTICLE_DEPTH, ARTICLE_LAYERS = 32, (12, 18, 24)
NARROWEST_KEY, WIDEST_KEY = 16, 64


def recall_layers(depth: int) -> list[int]:
    """How many layers have run before each recall. The write comes with the first."""
    return sorted({max(1, layer * depth // ARTICLE_DEPTH) for layer in ARTICLE_LAYERS})


class Slots(NamedTuple):
    keys: Tensor  # (batch, slots, key width + 1), of which the last is how full the slot is
    values: Tensor  # (batch, slots, width)


class Recall(nn.Module):
    def __init__(self, width: int, key_width: int, scale: float) -> None:
        super().__init__()
        self.query = linear(width, key_width + 1)  # and the gate
        self.sharpness = nn.Parameter(torch.zeros(()))
        self.out = linear(width, width, scale)


class Ledger(nn.Module):
    """With a `scale` of 0 it starts silent, and leaves its host as it was."""

    def __init__(self, width: int, depth: int, spec: LedgerOptions, scale: float) -> None:
        super().__init__()
        self.spec, self.layers, self.zeroed = spec, recall_layers(depth), False
        key_width = min(max(width // 8, NARROWEST_KEY), WIDEST_KEY)
        self.keys = nn.Parameter(torch.randn(spec.slots, key_width))
        self.values = nn.Parameter(0.1 * torch.randn(spec.slots, width))
        self.key, self.content = linear(width, key_width), linear(width, width)
        self.sharpness = nn.Parameter(torch.zeros(()))
        if spec.gate:
            self.gate = nn.Sequential(
                linear(width, width // 4), nn.GELU(), nn.Linear(width // 4, 1)
            )
        if spec.affinity:
            self.tags = linear(width, spec.slots)
            self.crowding = nn.Parameter(torch.ones(()))
        self.recalls = nn.ModuleList(Recall(width, key_width, scale) for _ in self.layers)

    def blank(self, rows: int) -> Slots:
        keys = F.pad(self.keys, (0, 1))
        return Slots(keys.expand(rows, -1, -1), self.values.expand(rows, -1, -1))

    def address(self, x: Tensor, gate: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's write weights, and the keys after its write."""
        key = norm(self.key(x))
        probes = F.pad(key * (self.sharpness.exp() * key.shape[-1] ** -0.5), (0, 1))
        biases = x.new_zeros(*x.shape[:2], self.spec.slots)
        if self.spec.affinity:
            biases = self.tags(x)
            probes = probes - F.pad(self.crowding.exp()[None], (key.shape[-1], 0))
        steps = (biases[..., None], probes[..., None], gate[..., None], F.pad(key, (0, 1), value=1))
        weights, after = [], []
        for bias, probe, share, written in zip(*(part.unbind(1) for part in steps), strict=True):
            weights.append(torch.baddbmm(bias, keys, probe).softmax(dim=1) * share)
            keys = torch.lerp(keys, written[:, None], weights[-1])
            after.append(keys)
        return torch.cat(weights, dim=2).mT, torch.stack(after, dim=1)


class Pass:
    """One run of the host. It is called after each layer, and then holds what happened."""

    def __init__(self, ledger: Ledger, slots: Slots | None, mask: Tensor | None = None) -> None:
        self.ledger, self.before, self.mask = ledger, slots, mask
        self.attention: list[Tensor] = []
        self.recalled: list[Tensor] = []

    def __call__(self, layer: int, hidden: Tensor) -> Tensor:
        if layer not in self.ledger.layers:
            return hidden
        with torch.autocast("cuda" if hidden.is_cuda else "cpu", enabled=False):
            x = hidden.float()
            normed = norm(x)
            if layer == self.ledger.layers[0]:
                self._write(normed)
            update = self._recall(self.ledger.recalls[self.ledger.layers.index(layer)], normed)
            # In proportion to the stream, whose size differs a hundredfold between hosts.
            size = torch.linalg.vector_norm(x.detach(), dim=-1, keepdim=True) * x.shape[-1] ** -0.5
            return torch.addcmul(x, update, size).to(hidden.dtype)

    def _write(self, x: Tensor) -> None:
        ledger = self.ledger
        before = self.before or ledger.blank(len(x))
        self.gate = ledger.gate(x).sigmoid() if ledger.spec.gate else torch.ones_like(x[..., :1])
        if self.mask is not None:
            self.gate = self.gate * self.mask[..., None]
        self.weights, keys = ledger.address(x, self.gate, before.keys)
        self.keys, self.scan = keys[..., :-1], Scan(before.values, self.weights, ledger.content(x))
        self.after = Slots(keys[:, -1], self.scan.last)

    def _recall(self, head: nn.Module, x: Tensor) -> Tensor:
        assert isinstance(head, Recall)
        query, gate = head.query(x).split(self.keys.shape[-1], dim=-1)
        query = norm(query) * (head.sharpness.exp() * query.shape[-1] ** -0.5)
        self.attention.append((self.keys * query[:, :, None]).sum(dim=-1).softmax(dim=-1))
        found = self.scan.recall(self.attention[-1])
        self.recalled.append(torch.zeros_like(found) if self.ledger.zeroed else found)
        return gate.sigmoid() * head.out(self.recalled[-1])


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

"""The Reasoning Ledger: slots outside the residual stream, written at one layer and read at three.

The article leaves the affinity bias undefined. Here it is a learned similarity to each slot's fixed
tag, less a learned penalty on how full the slot is. Keys are narrow, because where a token writes
depends on the keys that earlier tokens wrote, and that part has no scan.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.reasoner import LedgerOptions
from cogito.students.layers import linear, norm
from cogito.students.ledger.banks import Bank, Fixed, Growing, Relay, Slots

ARTICLE_DEPTH, ARTICLE_LAYERS = 32, (12, 18, 24)
NARROWEST_KEY, WIDEST_KEY = 16, 64


def recall_layers(depth: int) -> list[int]:
    """How many layers have run before each recall. The write comes with the first."""
    return sorted({max(1, layer * depth // ARTICLE_DEPTH) for layer in ARTICLE_LAYERS})


class Recall(nn.Module):
    def __init__(self, width: int, key_width: int, scale: float) -> None:
        super().__init__()
        self.query = linear(width, key_width + 1)  # and the gate
        self.sharpness = nn.Parameter(torch.zeros(()))
        self.out = linear(width, width, scale)


class Feedback(nn.Module):
    """Makes what a token commits from what it recalls, so a result can build on one in a slot."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.token, self.found = linear(width, 2 * width), linear(width, 2 * width)
        self.down = linear(width, width)

    def forward(self, x: Tensor, content: Tensor) -> Relay:
        tokens, contents = self.token(x).split(1, dim=1), content.split(1, dim=1)

        def relay(place: int, found: Tensor) -> Tensor:
            return norm(contents[place] + self.down(F.glu(tokens[place] + self.found(found))))

        return relay


class Ledger(nn.Module):
    """With a `scale` of 0 it starts silent, and leaves its host as it was."""

    def __init__(self, width: int, depth: int, spec: LedgerOptions, scale: float) -> None:
        super().__init__()
        self.spec, self.layers, self.zeroed = spec, recall_layers(depth), False
        key_width = min(max(width // 8, NARROWEST_KEY), WIDEST_KEY)
        slots = spec.slots or 1  # on demand, it starts with one that is blank
        self.keys = nn.Parameter(torch.randn(slots, key_width))
        self.values = nn.Parameter(0.1 * torch.randn(slots, width))
        self.key, self.content = linear(width, key_width), linear(width, width)
        if spec.slots:
            self.sharpness = nn.Parameter(torch.zeros(()))
        if spec.gate:
            self.gate = nn.Sequential(
                linear(width, width // 4), nn.GELU(), nn.Linear(width // 4, 1)
            )
        if spec.affinity and spec.slots:
            self.tags = linear(width, spec.slots)
            self.crowding = nn.Parameter(torch.ones(()))
        self.recalls = nn.ModuleList(Recall(width, key_width, scale) for _ in self.layers)
        self.feedback = Feedback(width) if spec.feedback else None

    def blank(self, rows: int) -> Slots:
        keys = F.pad(self.keys, (0, 1), value=float(not self.spec.slots))
        return Slots(keys.expand(rows, -1, -1), self.values.expand(rows, -1, -1))

    def bank(self, x: Tensor, gate: Tensor, keys: Tensor) -> Bank:
        if self.spec.slots:
            return Fixed(*self.address(x, gate, keys))
        return Growing(keys, norm(self.key(x)), gate, self.training)

    def address(self, x: Tensor, gate: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's write weights, and the keys after its write."""
        key = norm(self.key(x))
        probes = F.pad(key * (self.sharpness.exp() * key.shape[-1] ** -0.5), (0, 1))
        biases = x.new_zeros(*x.shape[:2], keys.shape[1])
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
                self._address(normed)
            head: Any = self.ledger.recalls[self.ledger.layers.index(layer)]
            query, gate = head.query(normed).split(self.ledger.keys.shape[-1], dim=-1)
            query = norm(query) * (head.sharpness.exp() * query.shape[-1] ** -0.5)
            self.attention.append(self.bank.attention(query))
            if layer == self.ledger.layers[0]:
                self._write(normed)
            found = self.recall(self.attention[-1])
            self.recalled.append(torch.zeros_like(found) if self.ledger.zeroed else found)
            update = gate.sigmoid() * head.out(self.recalled[-1])
            # In proportion to the stream, whose size differs a hundredfold between hosts.
            size = torch.linalg.vector_norm(x.detach(), dim=-1, keepdim=True) * x.shape[-1] ** -0.5
            return torch.addcmul(x, update, size).to(hidden.dtype)

    def _address(self, x: Tensor) -> None:
        ledger = self.ledger
        keys, self.values = self.before or ledger.blank(len(x))
        self.gate = ledger.gate(x).sigmoid() if ledger.spec.gate else torch.ones_like(x[..., :1])
        if self.mask is not None:
            self.gate = self.gate * self.mask[..., None]
        self.bank = ledger.bank(x, self.gate, keys)

    def _write(self, x: Tensor) -> None:
        content = self.ledger.content(x)
        if self.ledger.feedback:
            relay = self.ledger.feedback(x, content)
            content = self.bank.relayed(self.values, self.attention[0], relay)
        self.recall, self.after = self.bank.written(self.values, content)

    def traced(self, labels: Tensor) -> Tensor:
        """What each recall would have found, had the tokens committed these to empty slots."""
        recall = self.bank.written(
            labels.new_zeros(*self.values.shape[:2], labels.shape[2]), labels
        )
        return torch.stack([recall[0](attention) for attention in self.attention])

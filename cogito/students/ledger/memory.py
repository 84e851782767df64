"""What a reasoner adds to its base model: a ledger, or one of its baselines."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs import reasoner as options
from cogito.students.contract import Losses, Notebook
from cogito.students.layers import linear, norm
from cogito.students.ledger.banks import Slots
from cogito.students.ledger.base_model import BaseDecoder
from cogito.students.ledger.slot_memory import Ledger, Pass, recall_layers


@dataclass
class Reading:
    top: Tensor
    # At each recall layer: the residual stream, and what the fidelity loss decodes.
    streams: list[Tensor] = field(default_factory=list)
    recalled: list[Tensor] = field(default_factory=list)
    seen: dict[str, Tensor] = field(default_factory=dict)
    run: Pass | None = None


class Memory(nn.Module):
    """The host alone. The fidelity loss then decodes the residual stream."""

    def forward(self, base: BaseDecoder, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        return self.plainly(base, base.embed(tokens, state), state)

    def plainly(
        self, base: BaseDecoder, x: Tensor, state: Notebook, run: Pass | None = None
    ) -> Reading:
        streams, layers = [], recall_layers(base.depth)

        def tap(layer: int, hidden: Tensor) -> Tensor:
            hidden = run(layer, hidden) if run else hidden
            if layer in layers:
                streams.append(hidden)
            return hidden

        return Reading(base.run(x, state, tap), streams, run.recalled if run else [], run=run)

    def losses(self, state: Notebook) -> Losses:
        return {}


# Training steps over which the sparsity penalty rises. At once, it can shut the gate for good.
SPARSITY_WARMUP = 200


class WithLedger(Memory):
    steps: Tensor

    def __init__(self, base: BaseDecoder, spec: options.LedgerOptions) -> None:
        super().__init__()
        self.ledger = Ledger(base.width, base.depth, spec, 0 if base.pretrained else 0.5)
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, base: BaseDecoder, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        slots = Slots(state["slots.keys"], state["slots.values"]) if "commits" in state else None
        run = Pass(self.ledger, slots)
        reading = self.plainly(base, base.embed(tokens, state), state, run)
        state["slots.keys"], state["slots.values"] = run.after
        # The sum of the gate, and the number of tokens.
        commits = F.pad(run.gate, (0, 1), value=1).sum(dim=1)
        state["commits"] = commits + state["commits"] if slots else commits
        reading.seen = {"gate": run.gate[..., 0]}
        if self.ledger.spec.slots:
            reading.seen |= {"writes": run.bank.weights, "recall": torch.stack(run.attention, 2)}
        return reading

    def losses(self, state: Notebook) -> Losses:
        if self.training and torch.is_grad_enabled():
            self.steps += 1
        fired, tokens = state["commits"].unbind(1)
        weight = self.ledger.spec.sparsity * (self.steps / SPARSITY_WARMUP).clamp(max=1)
        return {"sparsity": weight * (fired / tokens).mean()}


class WithMemoryTokens(Memory):
    """After each segment come extra positions, whose outputs are the next such positions' inputs.

    Attention still sees every earlier token, as it does beside a ledger.
    """

    def __init__(self, base: BaseDecoder, spec: options.MemoryTokens) -> None:
        super().__init__()
        self.segment, self.carry = spec.segment, linear(base.width, base.width, 0.5)
        self.identity = nn.Parameter(torch.randn(spec.tokens, base.width))

    def forward(self, base: BaseDecoder, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        x = base.embed(tokens, state)
        size = base.table(tokens.new_zeros(1)).detach().std()
        # How far the open segment has come is kept as a width, which the host can read for free.
        phase = state["phase"].shape[1] - 1 if "phase" in state else 0
        carried = state.get("memory", self.identity.expand(len(x), -1, -1))
        parts = []
        for piece in x.tensor_split(list(range(self.segment - phase, x.shape[1], self.segment)), 1):
            time = piece.shape[1]
            phase = (phase + time) % self.segment
            inputs = piece if phase else torch.cat([piece, size * carried], dim=1)
            reading = self.plainly(base, inputs, state)
            parts.append([y[:, :time] for y in (reading.top, *reading.streams)])
            if not phase:
                carried = self.identity + self.carry(norm(reading.top[:, time:]))
        state["memory"], state["phase"] = carried, tokens.new_zeros(len(x), phase + 1)
        top, *streams = (torch.cat(pieces, dim=1) for pieces in zip(*parts, strict=True))
        return Reading(top, streams)


class WithRetrieval(Memory):
    """Each token after the book brings in what followed its last use in the model's own text."""

    def __init__(self, base: BaseDecoder, spec: options.Retrieval) -> None:
        super().__init__()
        self.span = spec.span
        self.insert = linear(spec.span * base.width, base.width, 0 if base.pretrained else 1)

    def forward(self, base: BaseDecoder, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        x = base.embed(tokens, state)
        if not book:
            text = state["text"] = torch.cat([state.get("text", tokens[:, :0]), tokens], dim=1)
            places = torch.arange(text.shape[1], device=text.device)
            whole = places + self.span < places[-tokens.shape[1] :, None]
            last = torch.where((tokens[..., None] == text[:, None]) & whole, places, -1).amax(-1)
            after = last[..., None] + 1 + torch.arange(self.span, device=text.device)
            found = text.gather(1, after.clamp(max=text.shape[1] - 1).flatten(1)).view_as(after)
            x = x + self.insert(base.table(found).flatten(2)) * (last >= 0)[..., None]
        return self.plainly(base, x, state)

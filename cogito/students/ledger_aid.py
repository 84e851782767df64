"""A ledger as a reasoner's aid: its slots travel in the notebook."""

import torch
from torch import Tensor
from torch.nn import functional as F

from cogito.specs import reasoner as options
from cogito.students.aid import Aid, Reading
from cogito.students.contract import Losses, Notebook
from cogito.students.host import Host
from cogito.students.ledger import Ledger, Pass, Slots

# Training steps over which the sparsity penalty rises. At once, it can shut the gate for good.
SPARSITY_WARMUP = 200


class WithLedger(Aid):
    steps: Tensor

    def __init__(self, host: Host, spec: options.LedgerOptions) -> None:
        super().__init__()
        self.ledger = Ledger(host.width, host.depth, spec, 0 if host.pretrained else 0.5)
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, host: Host, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        slots = Slots(state["slots.keys"], state["slots.values"]) if "commits" in state else None
        run = Pass(self.ledger, slots)
        reading = self.plainly(host, host.embed(tokens, state), state, run)
        state["slots.keys"], state["slots.values"] = run.after
        # The sum of the gate, and the number of tokens.
        commits = F.pad(run.gate, (0, 1), value=1).sum(dim=1)
        state["commits"] = commits + state["commits"] if slots else commits
        attention = torch.stack(run.attention, dim=2)
        reading.seen = {"gate": run.gate[..., 0], "writes": run.weights, "recall": attention}
        return reading

    def losses(self, state: Notebook) -> Losses:
        if self.training and torch.is_grad_enabled():
            self.steps += 1
        fired, tokens = state["commits"].unbind(1)
        weight = self.ledger.spec.sparsity * (self.steps / SPARSITY_WARMUP).clamp(max=1)
        return {"sparsity": weight * (fired / tokens).mean()}

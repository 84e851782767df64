"""Recurrent memory tokens, a baseline of the ledger."""

import torch
from torch import Tensor, nn

from cogito.specs import reasoner as options
from cogito.students.aid import Aid, Reading
from cogito.students.contract import Notebook
from cogito.students.host import Host
from cogito.students.layers import linear, norm


class WithMemoryTokens(Aid):
    """After each segment come extra positions, whose outputs are the next such positions' inputs.

    Attention still sees every earlier token, as it does beside a ledger.
    """

    def __init__(self, host: Host, spec: options.MemoryTokens) -> None:
        super().__init__()
        self.segment, self.carry = spec.segment, linear(host.width, host.width, 0.5)
        self.identity = nn.Parameter(torch.randn(spec.tokens, host.width))

    def forward(self, host: Host, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        x = host.embed(tokens, state)
        size = host.table(tokens.new_zeros(1)).detach().std()
        # How far the open segment has come is kept as a width, which the host can read for free.
        phase = state["phase"].shape[1] - 1 if "phase" in state else 0
        memory = state.get("memory", self.identity.expand(len(x), -1, -1))
        parts = []
        for piece in x.tensor_split(list(range(self.segment - phase, x.shape[1], self.segment)), 1):
            time = piece.shape[1]
            phase = (phase + time) % self.segment
            inputs = piece if phase else torch.cat([piece, size * memory], dim=1)
            reading = self.plainly(host, inputs, state)
            parts.append([y[:, :time] for y in (reading.top, *reading.streams)])
            if not phase:
                memory = self.identity + self.carry(norm(reading.top[:, time:]))
        state["memory"], state["phase"] = memory, tokens.new_zeros(len(x), phase + 1)
        top, *streams = (torch.cat(pieces, dim=1) for pieces in zip(*parts, strict=True))
        return Reading(top, streams)

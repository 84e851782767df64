"""Retrieval from the model's own text, a baseline of the ledger."""

import torch
from torch import Tensor

from cogito.specs import reasoner as options
from cogito.students.aid import Aid, Reading
from cogito.students.contract import Notebook
from cogito.students.host import Host
from cogito.students.layers import linear


class WithRetrieval(Aid):
    """Each token after the book brings in what followed its last use in the model's own text."""

    def __init__(self, host: Host, spec: options.Retrieval) -> None:
        super().__init__()
        self.span = spec.span
        self.insert = linear(spec.span * host.width, host.width, 0 if host.pretrained else 1)

    def forward(self, host: Host, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        x = host.embed(tokens, state)
        if not book:
            text = state["text"] = torch.cat([state.get("text", tokens[:, :0]), tokens], dim=1)
            places = torch.arange(text.shape[1], device=text.device)
            whole = places + self.span < places[-tokens.shape[1] :, None]
            last = torch.where((tokens[..., None] == text[:, None]) & whole, places, -1).amax(-1)
            after = last[..., None] + 1 + torch.arange(self.span, device=text.device)
            found = text.gather(1, after.clamp(max=text.shape[1] - 1).flatten(1)).view_as(after)
            x = x + self.insert(host.table(found).flatten(2)) * (last >= 0)[..., None]
        return self.plainly(host, x, state)

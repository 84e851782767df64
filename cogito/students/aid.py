"""What a reasoner adds to its host. This base adds nothing."""

from dataclasses import dataclass, field

from torch import Tensor, nn

from cogito.students.contract import Losses, Notebook
from cogito.students.host import Host
from cogito.students.ledger import Pass, recall_layers


@dataclass
class Reading:
    top: Tensor
    # At each recall layer: the residual stream, and what the fidelity loss decodes.
    streams: list[Tensor] = field(default_factory=list)
    recalled: list[Tensor] = field(default_factory=list)
    seen: dict[str, Tensor] = field(default_factory=dict)


class Aid(nn.Module):
    """The host alone. The fidelity loss then decodes the residual stream."""

    def forward(self, host: Host, tokens: Tensor, state: Notebook, book: bool) -> Reading:
        return self.plainly(host, host.embed(tokens, state), state)

    def plainly(self, host: Host, x: Tensor, state: Notebook, run: Pass | None = None) -> Reading:
        streams, layers = [], recall_layers(host.depth)

        def tap(layer: int, hidden: Tensor) -> Tensor:
            hidden = run(layer, hidden) if run else hidden
            if layer in layers:
                streams.append(hidden)
            return hidden

        return Reading(host.run(x, state, tap), streams, run.recalled if run else [])

    def losses(self, state: Notebook) -> Losses:
        return {}

"""How the reader looks things up in the notebook: at every slot, or at the best few."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from cogito.specs import notebook as options
from cogito.specs.size import Shape
from cogito.students.layers import Block, attend, linear, norm, rotate, split_heads


@dataclass
class Visit:
    """What one pass of the reader leaves behind, for losses and probes."""

    teaching: bool = False
    states: list[Tensor] = field(default_factory=list)  # after each read
    # Of a two-level read, each (batch, time, pages): the index's scores, the pages that it opened,
    # and how much of each read's attention fell on each page.
    scores: Tensor = field(init=False)
    opened: Tensor = field(init=False)
    reads: list[Tensor] = field(default_factory=list)


class Read(Block):
    def __init__(self, shape: Shape, spec: options.Read) -> None:
        super().__init__()
        self.heads, self.spec = shape.heads, spec
        self.query = linear(shape.width, shape.width)
        self.out = linear(shape.width, shape.width, 0.5)
        self.sharpness = nn.Parameter(torch.zeros(shape.heads))

    def ask(self, x: Tensor, turn: Tensor | None) -> Tensor:
        q = norm(split_heads(self.query(norm(x)), self.heads)) * self.sharpness.exp()[:, None]
        return (q if turn is None else rotate(q, turn)).transpose(1, 2)

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, turn: Tensor | None = None
    ) -> Tensor:
        """The slots are (batch, heads, slots, head width), or with a row for each token."""
        q = self.ask(x, turn)
        if len(keys) != len(q):
            q = q.transpose(1, 2).flatten(0, 1)[:, :, None]
        if isinstance(self.spec, options.TopKRead) and keys.shape[2] > self.spec.slots:
            found = attend_to_best(q, keys, values, self.spec.slots)
        else:
            found = attend(q, keys, values)
        return x + self.out(found.transpose(1, 2).reshape(x.shape))


def attend_to_best(q: Tensor, keys: Tensor, values: Tensor, slots: int) -> Tensor:
    """A softmax over each query's best slots alone, so that more slots do not dilute it."""
    scores, best = (q * q.shape[-1] ** -0.5 @ keys.mT).topk(slots, dim=-1, sorted=False)
    weights = scores.softmax(dim=-1)
    if keys.shape[2] <= slots * q.shape[-1]:  # spreading the weights is then the smaller tensor
        spread = weights.new_zeros(*best.shape[:-1], keys.shape[2])
        return spread.scatter(-1, best, weights) @ values
    index = best.flatten(2)[..., None].expand(-1, -1, -1, values.shape[-1])
    chosen = values.gather(2, index).unflatten(2, best.shape[2:])
    return torch.einsum("bhts,bhtsd->bhtd", weights, chosen)

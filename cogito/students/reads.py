"""How the reader looks things up in the notebook: at every slot, or at the best few."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from cogito.specs import notebook as options
from cogito.specs.size import Shape
from cogito.students.layers import Block, attend, by_book, linear, norm, rotate, split_heads

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]
Address = Callable[[Tensor], Tensor]  # changes queries of (batch, time, heads, head width)


class Read(Block):
    def __init__(self, shape: Shape, spec: options.Read) -> None:
        super().__init__()
        self.heads = shape.heads
        top_k = isinstance(spec, options.TopKRead)
        self.attend: Attend = (
            partial(attend_to_best, **spec.model_dump(exclude={"kind"})) if top_k else attend
        )
        self.query = linear(shape.width, shape.width)
        self.out = linear(shape.width, shape.width, 0.5)
        self.sharpness = nn.Parameter(torch.zeros(shape.heads))

    def narrow(self, key: int, value: int) -> None:
        """For keys and values of this many numbers, which all the heads share."""
        width = self.query.in_features
        self.query, self.out = (
            linear(width, self.heads * key),
            linear(self.heads * value, width, 0.5),
        )

    def ask(self, x: Tensor, turn: Tensor | None, address: Address | None = None) -> Tensor:
        q = split_heads(self.query(norm(x)), self.heads)
        q = norm(address(q) if address else q) * self.sharpness.exp()[:, None]
        return (q if turn is None else rotate(q, turn)).transpose(1, 2)

    def forward(
        self,
        x: Tensor,
        keys: Tensor,
        values: Tensor,
        turn: Tensor | None = None,
        by: Attend | None = None,
        address: Address | None = None,
    ) -> Tensor:
        """The slots are (batch, heads, slots, head width), or with a row for each token or book."""
        q = self.ask(x, turn, address)
        if len(keys) < len(q):
            q = by_book(q, len(keys))
        elif len(keys) > len(q):
            q = q.transpose(1, 2).flatten(0, 1)[:, :, None]
        if keys.shape[1] == self.heads:
            found = (by or self.attend)(q, keys, values)
        else:  # the heads ask the one set of notes as further tokens would
            found = (by or self.attend)(q.flatten(1, 2)[:, None], keys, values)
            found = found.reshape(*q.shape[:-1], -1)
        return x + self.out(found.transpose(1, 2).reshape(*x.shape[:2], -1))


def attend_to_best(q: Tensor, keys: Tensor, values: Tensor, slots: int) -> Tensor:
    """A softmax over each query's best slots alone, so that more slots do not dilute it."""
    if keys.shape[2] <= slots:
        return attend(q, keys, values)
    scores, best = (q * q.shape[-1] ** -0.5 @ keys.mT).topk(slots, dim=-1, sorted=False)
    weights = scores.softmax(dim=-1)
    if keys.shape[2] <= slots * q.shape[-1]:  # spreading the weights is then the smaller tensor
        spread = weights.new_zeros(*best.shape[:-1], keys.shape[2])
        return spread.scatter(-1, best, weights) @ values
    index = best.flatten(2)[..., None].expand(-1, -1, -1, values.shape[-1])
    chosen = values.gather(2, index).unflatten(2, best.shape[2:])
    return torch.einsum("bhts,bhtsd->bhtd", weights, chosen)

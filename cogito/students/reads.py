"""How the reader looks things up in the notebook: at every slot, or at the best few."""

import torch
from torch import Tensor, nn

from cogito.specs import notebook as options
from cogito.specs.size import Shape
from cogito.students.layers import Block, attend, linear, norm, rotate, split_heads


class Read(Block):
    def __init__(self, shape: Shape, spec: options.Read) -> None:
        super().__init__()
        self.heads, self.spec = shape.heads, spec
        self.query = linear(shape.width, shape.width)
        self.out = linear(shape.width, shape.width, 0.5)
        self.sharpness = nn.Parameter(torch.zeros(shape.heads))

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, turn: Tensor | None = None
    ) -> Tensor:
        q = norm(split_heads(self.query(norm(x)), self.heads)) * self.sharpness.exp()[:, None]
        q = (q if turn is None else rotate(q, turn)).transpose(1, 2)
        if isinstance(self.spec, options.TopKRead) and keys.shape[2] > self.spec.slots:
            found = attend_to_best(q, keys, values, self.spec.slots)
        else:
            found = attend(q, keys, values)
        return x + self.out(found.transpose(1, 2).flatten(2))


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

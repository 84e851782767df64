"""A two-level read: one coarse note for each page finds the few pages whose fine notes are read.

In training every page is read, and the index learns to name the page that the reads used most.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.notebook import TwoLevelRead
from cogito.specs.size import Shape
from cogito.students.contract import Notebook
from cogito.students.layers import linear, norm
from cogito.students.reads import Visit

LOSS_WEIGHT = 0.1


class Index(nn.Module):
    def __init__(self, shape: Shape, note_width: int, spec: TwoLevelRead) -> None:
        super().__init__()
        self.pages = spec.pages
        self.describe = linear(note_width, shape.width)
        self.query = linear(shape.width, shape.width)

    def coarse(self, notes: Tensor) -> Tensor:
        """(batch, pages, notes, width) to (batch, 1, pages, width). A maximum dilutes nothing."""
        return F.relu(self.describe(norm(notes))).amax(dim=2)[:, None]

    def choose(self, x: Tensor, notebook: Notebook, visit: Visit) -> tuple[Tensor, Tensor]:
        """The keys and values to read: those of each token's best pages, in a row of their own."""
        coarse, keys, values = (notebook[name] for name in ("pages", "keys", "values"))
        pages = coarse.shape[2]
        visit.scores = self.query(norm(x)) * x.shape[-1] ** -0.5 @ coarse[:, 0].mT
        visit.opened = visit.scores.topk(min(self.pages, pages), dim=-1).indices
        if visit.teaching or pages <= self.pages:
            return keys, values
        opened = visit.opened.to(keys.device)
        rows = torch.arange(len(x), device=keys.device)[:, None, None]

        def fetch(entry: Tensor) -> Tensor:
            # (batch, time, opened, heads, notes, head width)
            fine = entry.unflatten(2, (pages, -1)).transpose(1, 2)[rows, opened].to(x.device)
            return fine.flatten(0, 1).transpose(1, 2).flatten(2, 3)

        return fetch(keys), fetch(values)

    @torch.no_grad()
    def mass(self, q: Tensor, notebook: Notebook) -> Tensor:
        weights = (q * q.shape[-1] ** -0.5 @ notebook["keys"].mT).softmax(dim=-1)
        return weights.sum(dim=1).unflatten(-1, (notebook["pages"].shape[2], -1)).sum(dim=-1)

    def loss(self, visit: Visit) -> Tensor:
        used = torch.stack(visit.reads).sum(dim=0).argmax(dim=-1)
        return LOSS_WEIGHT * F.cross_entropy(visit.scores.float().flatten(0, 1), used.flatten())

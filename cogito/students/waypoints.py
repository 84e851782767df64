"""A loss that asks each round of a looped read to have gone one hop further along the chain."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.notebook import GuidedOptions
from cogito.specs.size import Shape
from cogito.students.attention import FullAttention
from cogito.students.contract import Losses, Notebook
from cogito.students.layers import linear, norm

# Of a key: the letters that are asked for, and the values that each can take.
LETTERS, VALUES = 6, 4


class Waypoints(nn.Module):
    def __init__(self, shape: Shape, weight: float, whole_path: bool = True) -> None:
        super().__init__()
        self.weight, self.head = weight, linear(shape.width, LETTERS * VALUES)
        self.whole_path = whole_path

    def forward(self, rounds: list[Tensor], waypoints: Tensor) -> Tensor:
        """`waypoints` is (batch, hops x LETTERS), with -1 past the end of a key or of the path."""
        targets = waypoints.unflatten(1, (-1, LETTERS))
        asked = 1 + (targets[:, 0] >= 0).sum(dim=1, keepdim=True)  # the question's length
        if not self.whole_path:
            goes_on = F.pad(targets[:, 1:, :1] >= 0, (0, 0, 0, 1))
            targets = targets.masked_fill(goes_on, -1)
        targets = targets[:, : len(rounds)]
        states = torch.stack(rounds[: targets.shape[1]], dim=1)
        states = states.take_along_dim(asked[..., None, None] - 1, dim=2)
        logits = self.head(norm(states)).float().reshape(-1, VALUES)
        return self.weight * F.cross_entropy(logits, targets.flatten(), ignore_index=-1)


class GuidedAttention(FullAttention):
    """Full attention with the same labels. One layer binds keys to values, and the rest hop."""

    def __init__(self, shape: Shape, **given: Any) -> None:
        super().__init__(shape)
        self.waypoints = Waypoints(shape, GuidedOptions(**given).waypoints)

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> tuple[Tensor, Losses] | None:
        if "waypoints" not in annotations:
            return None
        states = []

        def keep(layer: int, x: Tensor, positions: Tensor) -> Tensor:
            states.append(x)
            return x

        logits = self.decoder(tokens, notebook, keep)[0]
        return logits, {"waypoints": self.waypoints(states[1:] or states, annotations["waypoints"])}

"""The pass line of a level that is judged by its loss. The controls set it."""

import math

from cogito.specs.base import Spec
from cogito.specs.results import TextLoss

OVERALL = 0.02  # by which the loss over all tokens may exceed full attention's


class LossLine(Spec):
    """The most bits a byte that pass."""

    overall: float
    far: float

    def passed_by(self, loss: TextLoss) -> bool:
        return loss.overall <= self.overall and loss.far <= self.far


def loss_line(full: TextLoss, empty: TextLoss, gap_to_close: float) -> LossLine:
    far = empty.far - gap_to_close * (empty.far - full.far)
    return LossLine(overall=(1 + OVERALL) * full.overall, far=far)


def book_helps(full: TextLoss, empty: TextLoss) -> bool:
    """Is there a gap to close?"""
    return empty.far - full.far > math.hypot(full.far_margin, empty.far_margin)

"""Which try trains next: a pure function of the tries so far, so a trial resumes as it ran.

The first try has the design's own step size. If that does not clearly pass, a larger and a smaller
one each run a heat, and the one that leads goes on first. A near miss gets one more.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cogito.specs.gate import Recipe
from cogito.specs.results import NEAR, Try

LARGER, SMALLER, LAST = 1, 2, 3
HEAT = 1 / 3  # of the budget


class Move(NamedTuple):
    attempt: int
    scale: float  # of the design's own step size
    pause_at: float = math.inf


def best(tries: Sequence[Try], line: float | None) -> int | None:
    """Of those that ran to their end. One that passes its own length comes before the rest."""
    ranks = {
        attempt: (tried.selection >= (line or 0), tried.clearance or 0, tried.selection)
        for attempt, tried in enumerate(tries)
        if tried.selection is not None
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def next_move(
    tries: Sequence[Try], recipe: Recipe, line: float | None, hasty: bool = False
) -> Move | None:
    scales = (1, recipe.step_ratio, 1 / recipe.step_ratio)
    heat = math.ceil(HEAT * recipe.steps)

    def clearance(among: Sequence[Try]) -> float:
        return max((t.clearance for t in among if t.clearance is not None), default=-math.inf)

    def pace(attempt: int) -> tuple[float, float]:
        """The length of its books at the end of the heat, and then its loss."""
        points = [point for point in tries[attempt].curve if point.step <= heat]
        if tries[attempt].diverged:
            return -1, 0
        return (points[-1].length, -points[-1].loss) if points else (0, 0)

    if not tries or tries[0].stopped:
        return Move(0, 1)
    if line is None or not recipe.races or clearance(tries) >= 0:
        return None
    if hasty and not tries[0].diverged:
        return None
    for attempt in (LARGER, SMALLER):
        if len(tries) <= attempt or (tries[attempt].stopped and tries[attempt].steps < heat):
            return Move(attempt, scales[attempt], heat)
    near = clearance(tries[:LAST]) > -NEAR
    leader, trailer = sorted((LARGER, SMALLER), key=pace, reverse=True)
    if tries[leader].stopped:
        return Move(leader, scales[leader])
    if tries[trailer].stopped and (near or pace(trailer) >= pace(0)):
        return Move(trailer, scales[trailer])
    if near and (len(tries) == LAST or tries[LAST].stopped):
        return Move(LAST, scales[best(tries[:LAST], line) or 0] * recipe.retry_step_scale)
    return None

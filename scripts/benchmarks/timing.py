"""Time some work, and describe the result."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Row:
    group: str
    subject: str
    case: str
    seconds: float
    baseline: float | None = None  # seconds
    against: str = "plain"
    rate_share: float | None = None  # of the measured matrix rate
    note: str = ""

    @property
    def ratio(self) -> float | None:
        """How many times sooner than the baseline."""
        return self.baseline and self.baseline / self.seconds


def race(
    *works: Callable[[], object],
    seconds: float = 0.5,
    warm: int = 1,
    least: int = 2,
    wait: Callable[[], None] = lambda: None,
    between: Callable[[int], None] = lambda index: None,
) -> list[float]:
    """Each work's median time. They take turns, so that a busy moment slows them alike."""
    times: list[list[float]] = [[] for _ in works]
    while len(times[0]) < warm + least or sum(times[0][warm:]) < seconds:
        for index, work in enumerate(works):
            between(index)
            began = time.perf_counter()
            work()
            wait()
            times[index].append(time.perf_counter() - began)
    return [median(own[warm:]) for own in times]

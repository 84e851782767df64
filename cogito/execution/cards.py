"""How many jobs each device may have. One that fails has fewer, or none, for a while."""

import time
from collections import Counter
from collections.abc import Sequence

FIRST_REST_SECONDS, LONGEST_REST_SECONDS = 60, 3600


class Cards:
    """A device is a GPU, the CPU, or a cluster's worker."""

    def __init__(self) -> None:
        self._limits: dict[str, tuple[int, float]] = {}  # jobs, and until when
        self._rests = Counter[str]()

    def allows(self, card: str, jobs: int) -> bool:
        """Another job, beside this many."""
        most, until = self._limits.get(card, (0, 0.0))
        return jobs < most or time.monotonic() >= until

    def failed(self, card: str, others: Sequence[object] = ()) -> str:
        """A card that still runs other jobs may only be full, or take one process at a time."""
        self._rests[card] += self.allows(card, 2**30)  # jobs that fail together count once
        seconds = min(FIRST_REST_SECONDS * 2 ** (self._rests[card] - 1), LONGEST_REST_SECONDS)
        self._limits[card] = len(others), time.monotonic() + seconds
        return f"It gets {f'at most {len(others)} jobs' if others else 'no job'} for {seconds} s"

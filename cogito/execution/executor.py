"""Whatever runs jobs: processes on this machine, or a cluster."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:  # `--help` loads this module, and must not wait for pydantic
    from cogito.specs.jobs import Job
    from cogito.specs.results import Hardware, Precision

SILENCE_SECONDS = 900.0
TICK_SECONDS = 0.25

Echo = Callable[[str], None]  # shows a line that a worker printed


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Executor(ABC):
    size: int  # jobs at once
    echo: Echo
    hardware: "Hardware | None" = None
    precision: "Precision | None" = None  # if the user asked for one

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def use(self, hardware: "Hardware", at_once: int | None) -> None:
        """Run the next jobs on this. If only a few can ever run at once, each gets more cores."""
        self.hardware = hardware

    def at_once(self, large: bool) -> int:
        """Small jobs may share a GPU, and a large one has its own."""
        return self.size

    def has_room(self, large: bool) -> bool:
        """For one more job, given that fewer than `size` are running."""
        return True

    @abstractmethod
    def warm(self, workers: int) -> None:
        """Start workers now, so that they load torch while the coordinator does something else."""

    @abstractmethod
    def submit(
        self, key: str, job: "Job", weights: bytes | None, limit: float | None, large: bool
    ) -> None:
        """Start a job, which times out after `limit` seconds if one is given."""

    @abstractmethod
    def cancel(self, key: str) -> None: ...

    @abstractmethod
    def poll(self) -> Iterator[tuple[str, Any]]:
        """Wait a moment, and give each job's news: its progress, its result or its failure."""

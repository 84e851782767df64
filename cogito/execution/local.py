"""Worker processes, so that a hang or a crash costs one job and nothing else."""

import contextlib
import math
import os
import pickle
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cogito.config.tracebacks import stuck_at
from cogito.execution.cards import Cards
from cogito.execution.executor import SILENCE_SECONDS, TICK_SECONDS, Echo, Executor, to_stderr
from cogito.execution.fork_server import Fork
from cogito.specs.jobs import Failure, Job, Progress, SurveyJob
from cogito.specs.results import Hardware

START_SECONDS = 300.0
# A job that is silent for this long is pointed out, well before it times out.
WARNING_SECONDS = 30.0
DUMP_SECONDS = 0.2  # for a worker to write its stack
# In bytes: what is shown of one job's printing, a piece of it, and what each piece counts for.
MOST_PRINTED, LONGEST_LINE, LINE_OVERHEAD = 2**21, 2**13, 64
# A small trial leaves a GPU waiting on the host for much of the time, so several share one.
SMALL_TRIALS_A_CARD = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@dataclass(frozen=True)
class Printed:
    """A line that a worker printed."""

    line: str


class _Worker:
    def __init__(self, inbox: "queue.SimpleQueue[tuple[_Worker, Any]]") -> None:
        self.key: str | None = None
        self.job: Job | None = None
        self.device, self.large = "cpu", False
        self.heard, self.started, self.warned = time.monotonic(), False, False
        self.deadline, self.limit, self.printed = math.inf, 0.0, 0
        self.stacks = tempfile.TemporaryFile()  # noqa: SIM115, since `stop` closes it
        self.process = Fork(self.stacks.fileno())
        self.outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for relay in (self._send, self._receive, self._echo):
            threading.Thread(target=relay, args=(inbox,), daemon=True).start()

    def _send(self, inbox: Any) -> None:
        with contextlib.suppress(OSError), self.process.stdin as pipe:
            for message in iter(self.outbox.get, None):
                pickle.dump(message, pipe)
                pipe.flush()

    def _receive(self, inbox: Any) -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError), self.process.stdout as pipe:
            while True:
                inbox.put((self, pickle.load(pipe)))
        inbox.put((self, _Exit(self.process.wait())))

    def _echo(self, inbox: Any) -> None:
        with self.process.stderr as pipe:
            while line := pipe.readline(LONGEST_LINE):
                before, self.printed = self.printed, self.printed + len(line) + LINE_OVERHEAD
                if self.printed <= MOST_PRINTED:
                    inbox.put((self, Printed(line.decode(errors="replace").rstrip())))
                elif before <= MOST_PRINTED:
                    inbox.put((self, Printed("This job prints too much. The rest is dropped.")))
                else:
                    os.read(pipe.fileno(), MOST_PRINTED)
                    time.sleep(0.005)  # so that a flood does not take a core

    def whereabouts(self) -> str:
        """The job's design and, if the process stands or died in the user's code, where."""
        file = self.stacks.fileno()
        start = os.fstat(file).st_size if self.process.code is None else 0
        if self.started and self.process.code is None:
            self.process.send_signal(signal.SIGUSR1)
            time.sleep(DUMP_SECONDS)
        dump = os.pread(file, MOST_PRINTED, start).decode(errors="replace")
        sources = [
            x for code in (self.job.codes if self.job else ()) for x in code.sources.values()
        ]
        design = getattr(self.job, "design", None)
        place = stuck_at(
            dump.rpartition("Fatal Python error")[2], {x.path: x.text for x in sources}
        )
        return (design.name if design else "the worker") + place

    def stop(self) -> None:
        self.process.kill()
        self.outbox.put(None)
        self.stacks.close()


@dataclass(frozen=True)
class _Exit:
    code: int

    def failure(self, whereabouts: str) -> Failure:
        if self.code == -signal.SIGKILL:
            detail = "the worker was killed, which is what the system does when memory runs out"
            return Failure(outcome="out of memory", detail=detail)
        cause = signal.strsignal(-self.code) if self.code < 0 else f"exit status {self.code}"
        return Failure(outcome="crashed", detail=f"the worker died: {cause}. It ran {whereabouts}")


class LocalExecutor(Executor):
    """One worker for each core, or a few for each GPU, started when first needed."""

    def __init__(
        self,
        workers: int | None = None,
        silence: float = SILENCE_SECONDS,
        echo: Echo = to_stderr,
    ) -> None:
        self._asked, self.silence, self.echo = workers, silence, echo
        self._inbox: queue.SimpleQueue[tuple[_Worker, Any]] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self._cards = Cards()
        self._devices, self.size, self._threads = ["cpu"], workers or cores(), 1

    def __exit__(self, *_: object) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def cancel(self, key: str) -> None:
        for worker in [worker for worker in self._workers if worker.key == key]:
            self._retire(worker)

    def use(self, hardware: Hardware, at_once: int | None) -> None:
        self.hardware, self._devices = hardware, list(hardware.devices)
        cards = len(self._devices)
        sharing = max(1, min(SMALL_TRIALS_A_CARD, cores() // cards))
        self.size = self._asked or (cores() if "cpu" in self._devices else cards * sharing)
        self._threads = max(1, self.size // at_once) if at_once and "cpu" in self._devices else 1

    def at_once(self, large: bool) -> int:
        return len(self._devices) if large and self._shares_cards else self.size

    def has_room(self, large: bool) -> bool:
        return self._place(large) is not None

    def _place(self, large: bool) -> str | None:
        """The least busy device that can take a job."""
        allowed = (x for x in self._devices if self._cards.allows(x, len(self._busy(x))))
        device = min(allowed, key=self._load, default=None)
        room = 1 if large else self.size / len(self._devices)
        return device if device and (not self._shares_cards or self._load(device) < room) else None

    @property
    def _shares_cards(self) -> bool:
        return not self._asked and "cpu" not in self._devices

    def _busy(self, device: str) -> list[_Worker]:
        return [x for x in self._workers if x.key is not None and x.device == device]

    def _load(self, device: str) -> int:
        """In small jobs. A large one fills its card."""
        return sum(self.size if x.large and self._shares_cards else 1 for x in self._busy(device))

    def warm(self, workers: int) -> None:
        while len(self._workers) < min(workers, self.size):
            self._workers.append(_Worker(self._inbox))

    def _idle_for(self, device: str) -> _Worker:
        """A worker that has used a card keeps a context there, so it never moves to another."""
        idle = [worker for worker in self._workers if worker.key is None]
        if fitting := [worker for worker in idle if worker.device in (device, "cpu")]:
            return max(fitting, key=lambda worker: worker.device == device)
        if len(self._workers) >= self.size:
            self._retire(idle[0])
        self._workers.append(_Worker(self._inbox))
        return self._workers[-1]

    def submit(
        self, key: str, job: Job, weights: bytes | None, limit: float | None, large: bool
    ) -> None:
        # A survey tries each card for itself.
        surveys = isinstance(job, SurveyJob)
        device = "cpu" if surveys else self._place(large) or self._devices[0]
        worker = self._idle_for(device)
        worker.key, worker.heard, worker.device = key, time.monotonic(), device
        worker.job, worker.large, worker.printed = job, large, 0
        worker.limit = limit or math.inf
        worker.deadline = worker.heard + worker.limit
        worker.outbox.put((job, weights, device, self._threads))

    def poll(self) -> Iterator[tuple[str, Any]]:
        with contextlib.suppress(queue.Empty):
            yield from self._handle(*self._inbox.get(timeout=TICK_SECONDS))
            for _ in range(self._inbox.qsize()):
                yield from self._handle(*self._inbox.get_nowait())
        for worker in [worker for worker in self._workers if worker.key is not None]:
            now, silence = time.monotonic(), self.silence if worker.started else START_SECONDS
            if now > min(worker.heard + silence, worker.deadline):
                place = worker.whereabouts()
                self._retire(worker)
                detail = f"no progress for {silence:g} s from {place}. "
                detail += "If it was only slow, raise --timeout"
                if now > worker.deadline:
                    detail = f"{place} ran past its limit of {worker.limit:g} s"
                yield worker.key or "", Failure(outcome="timed out", detail=detail)
            elif worker.started and not worker.warned and now > worker.heard + WARNING_SECONDS:
                worker.warned = True
                self.echo(f"No progress for {WARNING_SECONDS:g} s from {worker.whereabouts()}.")

    def _handle(self, worker: _Worker, message: Any) -> Iterator[tuple[str, Any]]:
        key = worker.key
        if isinstance(message, Printed):
            self.echo(message.line)
        elif worker in self._workers:
            worker.heard, worker.started, worker.warned = time.monotonic(), True, False
            if isinstance(message, _Exit):
                message = message.failure(worker.whereabouts())
            if isinstance(message, Failure):
                self._retire(worker)  # whose device or heap may be in any state
                if message.cause == "card" and worker.device != "cpu":
                    rest = self._cards.failed(worker.device, self._busy(worker.device))
                    message = message.evolve(detail=f"{message.detail}. {rest}")
            elif isinstance(message, Hardware) and "cpu" not in message.devices:
                self._retire(worker)  # which holds a context on every card
            elif not isinstance(message, Progress):
                worker.key = None
            if key is not None:
                yield key, message

    def _retire(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.stop()

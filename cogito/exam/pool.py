"""Worker processes, so that a hang or a crash costs one job and nothing else."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cogito.specs.base import InputError
from cogito.specs.code import PACKAGE
from cogito.specs.jobs import Failure, Job, Progress

SILENCE_SECONDS = 900.0
START_SECONDS = 300.0
TICK_SECONDS = 0.25


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@dataclass(frozen=True)
class Printed:
    """A line that a worker printed."""

    line: str


class _Worker:
    def __init__(self, inbox: "queue.SimpleQueue[tuple[_Worker, Any]]") -> None:
        self.key: Hashable | None = None
        self.device = "cpu"
        self.heard, self.started = time.monotonic(), False
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(PACKAGE.parent)])
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        self.process = subprocess.Popen(
            # -P keeps the user's folder off the path, where their files could shadow a library.
            [sys.executable, "-P", "-u", "-m", "cogito.trial.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | limits | {"PYTHONPATH": os.pathsep.join(paths)},
            start_new_session=True,  # Ctrl-C goes to the coordinator alone
        )
        self.outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for relay in (self._send, self._receive, self._echo):
            threading.Thread(target=relay, args=(inbox,), daemon=True).start()

    def _send(self, inbox: Any) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as pipe:
            for message in iter(self.outbox.get, None):
                pickle.dump(message, pipe)
                pipe.flush()

    def _receive(self, inbox: Any) -> None:
        assert self.process.stdout
        with contextlib.suppress(EOFError, pickle.UnpicklingError), self.process.stdout as pipe:
            while True:
                inbox.put((self, pickle.load(pipe)))
        inbox.put((self, _Exit(self.process.wait())))

    def _echo(self, inbox: Any) -> None:
        assert self.process.stderr
        with self.process.stderr as pipe:
            for line in pipe:
                inbox.put((self, Printed(line.decode(errors="replace").rstrip())))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.outbox.put(None)


@dataclass(frozen=True)
class _Exit:
    code: int

    @property
    def failure(self) -> Failure:
        if self.code == -signal.SIGKILL:
            detail = "the worker was killed, which is what the system does when memory runs out"
            return Failure(outcome="out of memory", detail=detail)
        cause = signal.strsignal(-self.code) if self.code < 0 else f"exit status {self.code}"
        return Failure(outcome="crashed", detail=f"the worker died: {cause}")


class Pool:
    """One worker for each GPU or core, started when first needed."""

    def __init__(
        self,
        workers: int | None = None,
        silence: float = SILENCE_SECONDS,
        echo: Callable[[str], None] = lambda line: print(line, file=sys.stderr),
    ) -> None:
        self._asked, self._silence, self._echo = workers, silence, echo
        self._inbox: queue.SimpleQueue[tuple[_Worker, Any]] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self.use(["cpu"])

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def cancel(self) -> None:
        for worker in [worker for worker in self._workers if worker.key is not None]:
            self._retire(worker)

    def use(self, devices: Sequence[str]) -> None:
        self._devices = list(devices)
        self.size = self._asked or (cores() if "cpu" in devices else len(devices))

    def warm(self, workers: int) -> None:
        """Start workers now, so that they load torch while the coordinator does something else."""
        while len(self._workers) < min(workers, self.size):
            self._workers.append(_Worker(self._inbox))

    @property
    def busy(self) -> list[Hashable]:
        return [worker.key for worker in self._workers if worker.key is not None]

    def submit(self, key: Hashable, job: Job, weights: bytes | None = None) -> None:
        taken = [worker.device for worker in self._workers if worker.key is not None]
        self.warm(len(taken) + 1)
        worker = next(worker for worker in self._workers if worker.key is None)
        worker.key, worker.heard = key, time.monotonic()
        worker.device = min(self._devices, key=taken.count)
        worker.outbox.put((job, weights, worker.device))

    def poll(self) -> Iterator[tuple[Any, Any]]:
        """Wait a moment, and give each job's news: its progress, its result or its failure."""
        with contextlib.suppress(queue.Empty):
            news = self._inbox.get(timeout=TICK_SECONDS)
            while True:
                yield from self._handle(*news)
                news = self._inbox.get_nowait()
        for worker in list(self._workers):
            limit = self._silence if worker.started else START_SECONDS
            if worker.key is not None and time.monotonic() - worker.heard > limit:
                self._retire(worker)
                detail = f"no progress for {limit:g} s. If it was only slow, raise --timeout"
                yield worker.key, Failure(outcome="timed out", detail=detail)

    def _handle(self, worker: _Worker, message: Any) -> Iterator[tuple[Any, Any]]:
        key = worker.key
        if isinstance(message, Printed):
            self._echo(message.line)
        elif worker in self._workers:
            worker.heard, worker.started = time.monotonic(), True
            if isinstance(message, _Exit):
                message = message.failure
            if isinstance(message, Failure):
                self._retire(worker)  # whose device or heap may be in any state
            elif not isinstance(message, Progress):
                worker.key = None
            if key is not None:
                yield key, message

    def _retire(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.stop()

    def each(self, jobs: Sequence[Job]) -> list[Any]:
        """Run these jobs to their ends, and return their results or failures in order."""
        waiting, results = list(enumerate(jobs)), dict[int, Any]()
        while len(results) < len(jobs):
            while waiting and len(self.busy) < self.size:
                self.submit(*waiting.pop(0))
            results |= {key: news for key, news in self.poll() if not isinstance(news, Progress)}
        return [results[index] for index in range(len(jobs))]

    def require(self, jobs: Sequence[Job]) -> list[Any]:
        """Like `each`, for jobs that fail only if the user's input is at fault."""
        results = self.each(jobs)
        for result in results:
            if isinstance(result, Failure):
                raise InputError(result.detail)
        return results

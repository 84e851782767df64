"""Worker processes, so that a hang or a crash costs one job and nothing else."""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cogito.exam.workers import SILENCE_SECONDS, TICK_SECONDS, Echo, Workers
from cogito.specs.jobs import Failure, Job, Progress
from cogito.specs.results import Hardware
from cogito.specs.sources import PACKAGE

START_SECONDS = 300.0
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
        self.device = "cpu"
        self.heard, self.started = time.monotonic(), False
        self.deadline, self.limit = math.inf, 0.0
        paths = filter(None, [os.environ.get("PYTHONPATH"), str(PACKAGE.parent)])
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        shared = {k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")}
        self.process = subprocess.Popen(
            # -P keeps the user's folder off the path, where their files could shadow a library.
            [sys.executable, "-P", "-u", "-m", "cogito.trial.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=shared | limits | {"PYTHONPATH": os.pathsep.join(paths)},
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
        with contextlib.suppress(ProcessLookupError, PermissionError):  # it has ended already
            os.killpg(self.process.pid, signal.SIGKILL)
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


class Pool(Workers):
    """One worker for each core, or a few for each GPU, started when first needed."""

    def __init__(
        self,
        workers: int | None = None,
        silence: float = SILENCE_SECONDS,
        echo: Echo = lambda line: print(line, file=sys.stderr),
    ) -> None:
        self._asked, self.silence, self.echo = workers, silence, echo
        self._inbox: queue.SimpleQueue[tuple[_Worker, Any]] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self._devices, self.size, self._threads = ["cpu"], workers or cores(), 1

    def __exit__(self, *_: object) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def cancel(self, key: str) -> None:
        for worker in [worker for worker in self._workers if worker.key == key]:
            self._retire(worker)

    def use(self, hardware: Hardware, small: bool, at_once: int | None) -> None:
        self._devices = list(hardware.devices)
        cards = len(self._devices)
        sharing = max(1, min(SMALL_TRIALS_A_CARD, cores() // cards)) if small else 1
        self.size = self._asked or (cores() if "cpu" in self._devices else cards * sharing)
        self._threads = max(1, self.size // at_once) if at_once and "cpu" in self._devices else 1

    def warm(self, workers: int) -> None:
        while len(self._workers) < min(workers, self.size):
            self._workers.append(_Worker(self._inbox))

    def submit(
        self,
        key: str,
        job: Job,
        weights: bytes | None,
        limit: float | None,
        folder: str | None = None,
    ) -> None:
        """A plug-in's own imports are looked for in `folder` first."""
        taken = [worker.device for worker in self._workers if worker.key is not None]
        self.warm(len(taken) + 1)
        device = min(self._devices, key=taken.count)
        idle = [worker for worker in self._workers if worker.key is None]
        # One that has used this card already keeps its context there.
        worker = max(idle, key=lambda worker: worker.device == device)
        worker.key, worker.heard, worker.device = key, time.monotonic(), device
        worker.limit = limit or math.inf
        worker.deadline = worker.heard + worker.limit
        worker.outbox.put((job, weights, device, self._threads, folder))

    def poll(self) -> Iterator[tuple[str, Any]]:
        with contextlib.suppress(queue.Empty):
            news = self._inbox.get(timeout=TICK_SECONDS)
            while True:
                yield from self._handle(*news)
                news = self._inbox.get_nowait()
        for worker in list(self._workers):
            now, silence = time.monotonic(), self.silence if worker.started else START_SECONDS
            if worker.key is not None and now > min(worker.heard + silence, worker.deadline):
                self._retire(worker)
                detail = f"no progress for {silence:g} s. If it was only slow, raise --timeout"
                if now > worker.deadline:
                    detail = f"it ran past its limit of {worker.limit:g} s"
                yield worker.key, Failure(outcome="timed out", detail=detail)

    def _handle(self, worker: _Worker, message: Any) -> Iterator[tuple[str, Any]]:
        key = worker.key
        if isinstance(message, Printed):
            self.echo(message.line)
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

"""Run jobs on a Dask cluster, one on each of its workers. No disk is shared."""

import asyncio
import contextlib
import logging
import pickle
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from distributed import Client, Security
from distributed.comm.core import connect

from cogito.exam import outpost
from cogito.exam.pool import Printed
from cogito.exam.workers import TICK_SECONDS, Echo, Workers
from cogito.specs.base import Breakdown, InputError
from cogito.specs.jobs import Failure, Job, Progress
from cogito.tasks import corpus

CONNECT_SECONDS = 15
ROLL_CALL_SECONDS = 1.0


@dataclass
class _Errand:
    key: str
    address: str
    ticket: str = field(default_factory=lambda: f"cogito-{secrets.token_hex(8)}")
    dropped: threading.Event = field(default_factory=threading.Event)


def _corpus(job: Job) -> bytes | None:
    tasks = [getattr(holder, "task", None) for holder in (job, *getattr(job, "levels", ()))]
    return next((corpus.verified(x.corpus).read_bytes() for x in tasks if x and x.corpus), None)


async def _knock(address: str) -> None:
    """A Client that fails to connect can hang as it is collected, so try a bare connection."""
    arguments = Security().get_connection_args("client")
    await (await connect(address, CONNECT_SECONDS, **arguments)).close()


class Cluster(Workers):
    def __init__(self, address: str, silence: float, echo: Echo) -> None:
        self._address, self._silence, self.echo = address, silence, echo
        self._identity = outpost.identity()
        self._inbox: queue.SimpleQueue[tuple[_Errand, Any]] = queue.SimpleQueue()
        self._errands: dict[str, _Errand] = {}
        self._threads: list[threading.Thread] = []
        self._admitted: set[str] = set()
        self._refused: dict[str, str] = {}
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            with ThreadPoolExecutor(1) as apart:  # from a notebook, whose own loop is running
                apart.submit(asyncio.run, _knock(address)).result()
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"--cluster {address}: {error}. Check the scheduler's address and the TLS files."
            ) from None
        self._roll_call()
        if self._refused and not self._admitted:
            self._client.close()
            raise InputError(f"--cluster {address}: every worker was refused.")
        if not self._admitted:
            echo("The cluster has no workers yet. Waiting for one.")

    def __exit__(self, *_: object) -> None:
        for key in list(self._errands):
            self.cancel(key)
        for thread in self._threads:
            thread.join(2)
        self._client.close()

    def warm(self, workers: int) -> None:
        """A cluster's workers keep their processes from one job to the next."""

    def submit(
        self, key: str, job: Job, weights: bytes | None, limit: float | None, large: bool
    ) -> None:
        busy = {errand.address for errand in self._errands.values()}
        errand = self._errands[key] = _Errand(key, min(self._admitted - busy))
        try:
            text = _corpus(job)
        except InputError as error:
            return self._inbox.put((errand, Failure(outcome="crashed", detail=str(error))))
        parcel = outpost.Parcel(job, weights, text, self.hardware, self._silence, limit)
        thread = threading.Thread(target=self._follow, args=(errand, parcel), daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def cancel(self, key: str) -> None:
        if errand := self._errands.pop(key, None):
            errand.dropped.set()

    def poll(self) -> Iterator[tuple[str, Any]]:
        if time.monotonic() - self._called > ROLL_CALL_SECONDS:
            self._roll_call()
        with contextlib.suppress(queue.Empty):
            errand, news = self._inbox.get(timeout=TICK_SECONDS)
            while True:
                if isinstance(news, outpost.Refusal):
                    self._refuse(errand.address, news.reason)
                    news = Failure(outcome="worker lost", detail=f"{errand.address} was refused")
                if isinstance(news, Printed):
                    self.echo(news.line)
                elif self._errands.get(errand.key) is errand:
                    if not isinstance(news, Progress):
                        self.cancel(errand.key)
                    yield errand.key, news
                errand, news = self._inbox.get_nowait()

    def _roll_call(self) -> None:
        """Admit or refuse the workers that have joined, and give up the jobs of those that left."""
        try:
            present = set(self._client.nthreads())
            joined = sorted(present - self._admitted - self._refused.keys())
            run = self._client.run
            answers = run(outpost.identity, workers=joined, on_error="return") if joined else {}
        except Exception as error:
            raise Breakdown(
                f"--cluster {self._address}: the scheduler is gone ({error}). Finished trials are "
                "kept. Start it again, then run the same command."
            ) from None
        self._admitted = (self._admitted & present) | answers.keys()
        for address, answer in answers.items():
            if answer != self._identity:
                own = answer if isinstance(answer, str) else f"no working cogito ({answer})"
                self._refuse(address, f"it has {own}, and this machine has {self._identity}")
        for errand in self._errands.values():
            if errand.address not in present:
                gone = Failure(outcome="worker lost", detail=f"{errand.address} left the cluster")
                self._inbox.put((errand, gone))
        self.size, self._called = len(self._admitted), time.monotonic()

    def _refuse(self, address: str, reason: str) -> None:
        self._admitted.discard(address)
        self._refused[address], self.size = reason, len(self._admitted)
        self.echo(f"The worker {address} is refused: {reason}.")

    def _follow(self, errand: _Errand, parcel: outpost.Parcel) -> None:
        """A thread for each job, so that a worker that does not answer holds up no other."""
        client, where = self._client, [errand.address]

        def check_in(wanted: bool) -> None:
            with contextlib.suppress(Exception):  # the roll call decides whether it has gone
                answers = client.run(outpost.check_in, errand.ticket, wanted, workers=where)
                for news in answers[errand.address]:
                    self._inbox.put((errand, news))

        try:
            [packed] = client.scatter([pickle.dumps(parcel)], workers=where, hash=False)
            arguments = (errand.ticket, self._identity, packed)
            future = client.submit(outpost.perform, *arguments, key=errand.ticket, workers=where)
            while not (future.done() or errand.dropped.wait(TICK_SECONDS)):
                check_in(wanted=True)
            if future.done():
                self._inbox.put((errand, future.result()))
            check_in(wanted=False)
        except BaseException as error:  # Dask's cancellation is no Exception
            detail = f"{errand.address} gave no result ({type(error).__name__})"
            self._inbox.put((errand, Failure(outcome="worker lost", detail=detail)))

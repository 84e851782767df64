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

from cogito.execution import dask_worker
from cogito.execution.cards import Cards
from cogito.execution.executor import TICK_SECONDS, Echo, Executor
from cogito.execution.local import Printed
from cogito.specs.base import InfrastructureError, InputError
from cogito.specs.jobs import Failure, Job, Progress, SurveyJob
from cogito.tasks import corpus

CONNECT_SECONDS = 15
ROLL_CALL_SECONDS = 1.0


@dataclass
class _RemoteJob:
    key: str
    address: str
    surveys: bool
    ticket: str = field(default_factory=lambda: f"cogito-{secrets.token_hex(8)}")
    dropped: threading.Event = field(default_factory=threading.Event)


def _corpus(job: Job) -> bytes | None:
    tasks = [getattr(holder, "task", None) for holder in (job, *getattr(job, "levels", ()))]
    return next((corpus.verified(x.corpus).read_bytes() for x in tasks if x and x.corpus), None)


async def _knock(address: str) -> None:
    """A Client that fails to connect can hang as it is collected, so try a bare connection."""
    arguments = Security().get_connection_args("client")
    await (await connect(address, CONNECT_SECONDS, **arguments)).close()


class DaskExecutor(Executor):
    def __init__(self, address: str, silence: float, echo: Echo) -> None:
        self._address, self._silence, self.echo = address, silence, echo
        self._identity = dask_worker.identity()
        self._inbox: queue.SimpleQueue[tuple[_RemoteJob, Any]] = queue.SimpleQueue()
        self._remote: dict[str, _RemoteJob] = {}
        self._threads: list[threading.Thread] = []
        self._admitted: set[str] = set()
        self._refused: dict[str, str] = {}
        self._cards = Cards()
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
        for key in list(self._remote):
            self.cancel(key)
        for thread in self._threads:
            thread.join(2)
        self._client.close()

    def _free(self) -> set[str]:
        busy = {remote.address for remote in self._remote.values()}
        return {address for address in self._admitted - busy if self._cards.allows(address, 0)}

    def has_room(self, large: bool) -> bool:
        return bool(self._free())

    def warm(self, workers: int) -> None:
        """A cluster's workers keep their processes from one job to the next."""

    def submit(
        self, key: str, job: Job, weights: bytes | None, limit: float | None, large: bool
    ) -> None:
        remote = _RemoteJob(key, min(self._free()), isinstance(job, SurveyJob))
        self._remote[key] = remote
        try:
            text = _corpus(job)
        except InputError as error:
            return self._inbox.put((remote, Failure(outcome="crashed", detail=str(error))))
        payload = dask_worker.Payload(job, weights, text, self.hardware, self._silence, limit)
        thread = threading.Thread(target=self._follow, args=(remote, payload), daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def cancel(self, key: str) -> None:
        if remote := self._remote.pop(key, None):
            remote.dropped.set()

    def poll(self) -> Iterator[tuple[str, Any]]:
        if time.monotonic() - self._called > ROLL_CALL_SECONDS:
            self._roll_call()
        with contextlib.suppress(queue.Empty):
            remote, news = self._inbox.get(timeout=TICK_SECONDS)
            while True:
                if isinstance(news, dask_worker.Refusal):
                    self._refuse(remote.address, news.reason)
                    news = Failure(outcome="worker lost", detail=f"{remote.address} was refused")
                if isinstance(news, Printed):
                    self.echo(news.line)
                elif self._remote.get(remote.key) is remote:
                    if not isinstance(news, Progress):
                        self.cancel(remote.key)
                    if isinstance(news, Failure) and news.cause == "card":
                        news = self._rested(remote, news)
                    yield remote.key, news
                remote, news = self._inbox.get_nowait()

    def _rested(self, remote: _RemoteJob, failure: Failure) -> Failure:
        """A survey goes to another worker, if one is left."""
        rest = self._cards.failed(remote.address)
        if remote.surveys and not self._free():
            return failure
        detail = f"{remote.address}: {failure.detail.partition('. ')[0]}. {rest}"
        return failure.evolve(detail=detail, cause=None if remote.surveys else "card")

    def _roll_call(self) -> None:
        """Admit or refuse the workers that have joined, and give up the jobs of those that left."""
        try:
            present = set(self._client.nthreads())
            joined = sorted(present - self._admitted - self._refused.keys())
            run = self._client.run
            answers = run(dask_worker.identity, workers=joined, on_error="return") if joined else {}
        except Exception as error:
            raise InfrastructureError(
                f"--cluster {self._address}: the scheduler is gone ({error}). Finished trials are "
                "kept. Start it again, then run the same command."
            ) from None
        self._admitted = (self._admitted & present) | answers.keys()
        for address, answer in answers.items():
            if answer != self._identity:
                own = answer if isinstance(answer, str) else f"no working cogito ({answer})"
                self._refuse(address, f"it has {own}, and this machine has {self._identity}")
        for remote in self._remote.values():
            if remote.address not in present:
                gone = Failure(outcome="worker lost", detail=f"{remote.address} left the cluster")
                self._inbox.put((remote, gone))
        self.size, self._called = len(self._admitted), time.monotonic()

    def _refuse(self, address: str, reason: str) -> None:
        self._admitted.discard(address)
        self._refused[address], self.size = reason, len(self._admitted)
        self.echo(f"The worker {address} is refused: {reason}.")

    def _follow(self, remote: _RemoteJob, payload: dask_worker.Payload) -> None:
        """A thread for each job, so that a worker that does not answer holds up no other."""
        client, where = self._client, [remote.address]

        def check_in(wanted: bool) -> None:
            with contextlib.suppress(Exception):  # the roll call decides whether it has gone
                answers = client.run(dask_worker.check_in, remote.ticket, wanted, workers=where)
                for news in answers[remote.address]:
                    self._inbox.put((remote, news))

        try:
            [packed] = client.scatter([pickle.dumps(payload)], workers=where, hash=False)
            arguments = (remote.ticket, self._identity, packed)
            future = client.submit(
                dask_worker.perform, *arguments, key=remote.ticket, workers=where
            )
            while not (future.done() or remote.dropped.wait(TICK_SECONDS)):
                check_in(wanted=True)
            if future.done():
                self._inbox.put((remote, future.result()))
            check_in(wanted=False)
        except BaseException as error:  # Dask's cancellation is no Exception
            detail = f"{remote.address} gave no result ({type(error).__name__})"
            self._inbox.put((remote, Failure(outcome="worker lost", detail=detail)))

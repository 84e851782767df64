"""What runs on a Dask worker. Each job goes to a process of its own, as it does on one machine."""

import logging
import pickle
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from typing import Any

from cogito.config.versions import package_version
from cogito.execution.local import LocalExecutor, Printed
from cogito.execution.scheduler import gather, run
from cogito.specs.jobs import Failure, Job, Progress, SurveyJob
from cogito.specs.results import Hardware
from cogito.tasks import corpus

# A job whose coordinator has not asked after it for this long is stopped.
LEASE_SECONDS = 30.0


@dataclass(frozen=True)
class Payload:
    job: Job
    weights: bytes | None
    corpus: bytes | None
    hardware: Hardware | None
    silence: float
    limit: float | None


@dataclass(frozen=True)
class Refusal:
    reason: str


@dataclass
class _Lease:
    until: float
    news: list[Progress | Printed] = field(default_factory=list)


_leases: dict[str, _Lease] = {}
_turn = threading.Lock()
_printed: list[str] = []
_surveys: dict[str, Hardware] = {}


def identity() -> str:
    torch = metadata.version("torch").partition("+")[0]
    return f"cogito {package_version()[:12]} with torch {torch}"


def check_in(ticket: str, wanted: bool) -> list[Progress | Printed]:
    """Renew a job's lease or end it, and collect its news."""
    lease = _leases.setdefault(ticket, _Lease(0))
    lease.until = time.monotonic() + LEASE_SECONDS * wanted
    return [lease.news.pop(0) for _ in range(len(lease.news))]


def _worth_logging(record: logging.LogRecord) -> bool:
    """Dask logs each check-in, and there are four a second."""
    return record.args != (check_in.__name__,)


@cache
def _pool() -> LocalExecutor:
    logging.getLogger("distributed.worker").addFilter(_worth_logging)
    return LocalExecutor(1, echo=_printed.append)


def _survey(device: str) -> Hardware | Failure:
    """Only a success is remembered, since a card that is busy now may be free later."""
    if device not in _surveys:
        [found] = run(_pool(), gather([SurveyJob(device=device)]))
        if isinstance(found, Failure):
            return found
        _surveys[device] = found
    return _surveys[device]


def perform(ticket: str, expected: str, packed: bytes) -> Any:
    if (own := identity()) != expected:
        return Refusal(f"it has {own}, and this machine has {expected}")
    payload: Payload = pickle.loads(packed)
    lease = _leases.setdefault(ticket, _Lease(time.monotonic() + LEASE_SECONDS))
    with _turn:
        pool = _pool()
        if wanted := payload.hardware:
            found = _survey(wanted.devices[0].partition(":")[0])
            precision = getattr(payload.job, "precision", "float32")
            if isinstance(found, Failure):
                return Failure(outcome="worker lost", detail=found.detail.rstrip("."), cause="card")
            emulated = wanted.precision_asked and "cpu" in found.devices
            if precision not in ("float32", found.precision) and not emulated:
                return Refusal(f"it cannot run {precision} on {wanted.devices[0]}")
            pool.use(found, at_once=None)
        if payload.corpus:
            corpus.keep(payload.corpus)
        pool.silence = payload.silence
        pool.submit(ticket, payload.job, payload.weights, payload.limit, large=True)
        while time.monotonic() < lease.until:
            for _, news in pool.poll():
                if not isinstance(news, Progress):
                    return news
                lease.news.append(news)
            lease.news += [Printed(_printed.pop(0)) for _ in range(len(_printed))]
        pool.cancel(ticket)
        return Failure(outcome="worker lost", detail="it lost touch with the coordinator")

"""What runs on a Dask worker. Each job goes to a process of its own, as it does on one machine."""

import logging
import pickle
import tempfile
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from cogito.exam.dispatch import gather, run
from cogito.exam.pool import Pool, Printed
from cogito.specs.jobs import Failure, Job, Progress, SurveyJob
from cogito.specs.results import Hardware
from cogito.specs.sources import package_version
from cogito.tasks import corpus

# A job whose coordinator has not asked after it for this long is stopped.
LEASE_SECONDS = 30.0


@dataclass(frozen=True)
class Parcel:
    job: Job
    weights: bytes | None
    modules: dict[str, str]  # the source that its plug-ins import, by path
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
def _pool() -> Pool:
    logging.getLogger("distributed.worker").addFilter(_worth_logging)
    return Pool(1, echo=_printed.append)


@cache
def _survey(device: str) -> Hardware | Failure:
    return run(_pool(), gather([SurveyJob(device=device)]))[0]


def perform(ticket: str, expected: str, packed: bytes) -> Any:
    if (own := identity()) != expected:
        return Refusal(f"it has {own}, and this machine has {expected}")
    parcel: Parcel = pickle.loads(packed)
    lease = _leases.setdefault(ticket, _Lease(time.monotonic() + LEASE_SECONDS))
    with _turn, tempfile.TemporaryDirectory() as folder:
        pool = _pool()
        if wanted := parcel.hardware:
            found = _survey(wanted.devices[0].partition(":")[0])
            if isinstance(found, Failure) or wanted.precision not in ("float32", found.precision):
                return Refusal(f"it cannot run {wanted.precision} on {wanted.devices[0]}")
            pool.use(found, small=False, at_once=None)
        if parcel.corpus:
            corpus.keep(parcel.corpus)
        for name, text in parcel.modules.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        pool.silence = parcel.silence
        pool.submit(ticket, parcel.job, parcel.weights, parcel.limit, folder)
        while time.monotonic() < lease.until:
            for _, news in pool.poll():
                if not isinstance(news, Progress):
                    return news
                lease.news.append(news)
            lease.news += [Printed(_printed.pop(0)) for _ in range(len(_printed))]
        pool.cancel(ticket)
        return Failure(outcome="worker lost", detail="it lost touch with the coordinator")

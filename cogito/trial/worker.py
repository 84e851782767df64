"""A worker process: jobs come in on standard input, and plain values go out on standard output."""

import contextlib
import faulthandler
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import torch

from cogito.config.plugins import pinned, refuse_unhashed
from cogito.config.tracebacks import blame
from cogito.specs.base import InputError
from cogito.specs.jobs import Failure, Job, Progress
from cogito.specs.results import Outcome
from cogito.trial.decoding import Unsound
from cogito.trial.hardware import (
    CardFault,
    GraphFault,
    WorkerContext,
    claim,
    crowded,
    out_of_memory,
    tune_process,
)

SECONDS_BETWEEN_REPORTS = 0.2


def perform(job: Job, context: WorkerContext) -> Any:
    try:
        if context.device.type == "cuda":
            claim(context.device)
        handler = resolve_name(job.handler)
        with pinned(job.codes, refuse_unhashed):
            return handler(job, context)
    except CardFault as error:
        return Failure(outcome="worker lost", detail=str(error), cause="card")
    except GraphFault as error:
        return Failure(outcome="worker lost", detail=str(error).splitlines()[0], cause="graph")
    except InputError as error:
        return Failure(outcome="crashed", detail=str(error))
    except Unsound as error:
        return Failure(outcome="unsound", detail=str(error))
    except BaseException as error:  # a student may call sys.exit
        if out_of_memory(error) and context.device.type == "cuda" and crowded(context.device):
            detail = f"{context.device} is busy: other processes hold most of its memory"
            return Failure(outcome="worker lost", detail=detail, cause="card")
        outcome: Outcome = "out of memory" if out_of_memory(error) else "crashed"
        design = getattr(job, "design", None) if isinstance(error, SystemExit) else None
        return Failure(
            outcome=outcome, detail=(f"{design.name}: " if design else "") + blame(error)
        )


def _private_pipes() -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """Take over both pipes, so that nothing a student prints or reads can touch them."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(incoming))
        # The coordinator has gone, so end at once, with any process that a student started.
        os.killpg(os.getpid(), signal.SIGKILL)

    def send(message: Any) -> None:
        pickle.dump(message, outgoing)
        outgoing.flush()

    threading.Thread(target=listen, daemon=True).start()
    return jobs.get, send


def main(stacks: int) -> None:
    # The coordinator reads here where a job hung or died. This needs no help from Python's threads.
    faulthandler.enable(stacks, all_threads=False)
    faulthandler.register(signal.SIGUSR1, stacks)
    receive, send = _private_pipes()
    tune_process()
    reported, path = 0.0, list(sys.path)

    def report(progress: Progress) -> None:
        nonlocal reported
        if progress.checkpoint or time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            send(progress)

    while True:
        job, weights, device, threads = receive()
        torch.set_num_threads(threads)
        sys.path[:] = path
        send(Progress(phase="starting"))
        context = WorkerContext(torch.device(device), weights, report, job.graphs)
        result = perform(job, context)
        if context.device.type == "cuda" and not isinstance(result, Failure):
            gc.collect()
            torch.cuda.empty_cache()  # for the other workers of this card
        send(result)

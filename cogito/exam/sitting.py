"""One exam, from request to verdict."""

import time
from pathlib import Path

from cogito.exam.dispatch import dispatch
from cogito.exam.plan import Plan
from cogito.exam.pool import Pool
from cogito.exam.progress import Watcher
from cogito.exam.request import audit_levels, find_hardware
from cogito.exam.settle import settled
from cogito.exam.verdict import judge
from cogito.specs.exam import Exam, Request
from cogito.specs.jobs import FitJob, WiringJob
from cogito.specs.results import Wiring
from cogito.store.runs import Runs, new_id, now


def prepare(request: Request, pool: Pool, device: str | None) -> Exam:
    """Audit the levels and build every arm, so that bad input stops before anything is written."""
    gate, began = request.gate, now()
    levels = [gate.level(name) for name in request.levels]
    pool.warm(len(request.arms))
    audits = audit_levels(gate, levels)
    hardware = find_hardware(pool, device)
    pool.require(
        [
            FitJob(design=request.design_of(arm), size=size, vocabulary=levels[0].vocabulary)
            for size in request.sizes
            for arm in request.arms
        ]
    )
    return Exam(
        id=new_id(10),
        created=began,
        first_started=began,
        request=request,
        hardware=hardware,
        audits=audits,
    )


def sit(request: Request, database: Path, pool: Pool, device: str | None, watch: Watcher) -> Exam:
    """Run the exam, or go on with it if the same request was interrupted."""
    began = time.monotonic()
    exam = prepare(request, pool, device)
    runs = Runs(database, create=True)
    earlier = runs.unfinished(request) or exam
    carried = {"id": earlier.id, "first_started": earlier.first_started}
    carried |= {"wiring": _wiring(request, pool)}
    exam = exam.model_copy(update=carried | {"seconds": earlier.seconds + time.monotonic() - began})
    exam = dispatch(
        Plan(exam, runs),
        pool,
        lambda exam: (request.seats, request.finish or not settled(exam)),
        watch,
    )
    exam = exam.model_copy(update={"verdict": judge(exam)})
    runs.save(exam)
    return runs.exam(exam.id)


def _wiring(request: Request, pool: Pool) -> Wiring | None:
    """None for a student that cannot run. Its first trial will record why."""
    level = request.gate.level(request.levels[0])
    job = WiringJob(
        design=request.design,
        size=request.sizes[0],
        vocabulary=level.vocabulary,
        task=level.task,
        longest=request.gate.longest.length,
    )
    [wiring] = pool.each([job])
    return wiring if isinstance(wiring, Wiring) else None

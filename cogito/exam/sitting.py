"""One exam, from request to verdict."""

import time
from pathlib import Path

from cogito.exam.conduct import Conduct
from cogito.exam.dispatch import Activity, gather, require, run
from cogito.exam.hiring import find_hardware
from cogito.exam.plan import Plan
from cogito.exam.progress import Watcher
from cogito.exam.settle import settled
from cogito.exam.verdict import judge
from cogito.exam.workers import Workers
from cogito.specs.base import InputError
from cogito.specs.exam import Exam, Request
from cogito.specs.gate import CANDIDATE
from cogito.specs.jobs import FitJob, WiringJob
from cogito.specs.results import Wiring
from cogito.store.runs import Runs, new_id, now
from cogito.tasks.audit import audit_levels


def prepare(request: Request, workers: Workers, device: str | None, alone: bool = True) -> Exam:
    """Audit the levels and build every arm, so that bad input stops before anything is written."""
    gate, began = request.gate, now()
    levels = [gate.level(name) for name in request.levels]
    workers.warm(len(request.arms))
    audits = audit_levels(gate, levels)
    hardware = find_hardware(workers, device, request, alone)
    run(workers, fit_arms(request))
    return Exam(
        id=new_id(10),
        created=began,
        first_started=began,
        request=request,
        hardware=hardware,
        audits=audits,
    )


def fit_arms(request: Request, limit: float | None = None) -> Activity[None]:
    """Refuse an arm that cannot be built, and a control that cannot be fitted to the budget."""
    gate, levels = request.gate, list(map(request.gate.level, request.levels))
    jobs = {
        (arm, size.name, level.vocabulary, level.running): FitJob(
            design=request.design_of(arm), size=size, **level.tokens, empty_books=level.running
        )
        for size in request.sizes
        for arm in request.arms
        for level in levels
    }
    fits = yield from require(list(jobs.values()), limit)
    for ((arm, *_), job), fit in zip(jobs.items(), fits, strict=True):
        if arm != CANDIDATE and (miss := request.budget_miss(job.size.name, fit)):
            raise InputError(
                f"gate {gate.name}: the control {arm} {miss}. Change the size's parameters or "
                "shape, or give the control a design that can be fitted."
            )


def sit(
    request: Request, database: Path, workers: Workers, device: str | None, watch: Watcher
) -> Exam:
    """Run the exam, or go on with it if the same request was interrupted."""
    began = time.monotonic()
    exam = prepare(request, workers, device)
    runs = Runs(database, create=True)
    earlier = runs.unfinished(request) or exam
    carried = {"id": earlier.id, "first_started": earlier.first_started}
    carried |= {"wiring": _wiring(request, workers)}
    exam = exam.model_copy(update=carried | {"seconds": earlier.seconds + time.monotonic() - began})
    conduct = Conduct(
        Plan(exam, runs), lambda exam: (request.seats, request.finish or not settled(exam))
    )
    return conclude(conduct.run(workers, watch), runs)


def conclude(exam: Exam, runs: Runs) -> Exam:
    runs.save(exam.model_copy(update={"verdict": judge(exam)}))
    return runs.exam(exam.id)


def _wiring(request: Request, workers: Workers) -> Wiring | None:
    """None for a student that cannot run. Its first trial will record why."""
    level = request.gate.level(request.levels[0])
    job = WiringJob(
        design=request.design,
        size=request.sizes[0],
        **level.tokens,
        task=level.task,
        longest=request.gate.longest.length,
    )
    [wiring] = run(workers, gather([job]))
    return wiring if isinstance(wiring, Wiring) else None

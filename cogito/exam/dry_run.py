"""A dry run: the trials of an exam, which of them are stored, and what the rest would take."""

from cogito.analysis.frontier import rival_keys
from cogito.exam.rivals import with_rivals
from cogito.exam.runner import ExamRunner
from cogito.execution.scheduler import Activity, require
from cogito.specs.base import Spec
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.jobs import EstimateJob
from cogito.specs.results import Hardware
from cogito.store.runs import Runs


class Planned(Spec):
    size: str
    level: str
    seed: int
    arm: str
    stored: bool
    steps: int
    seconds: float = 0
    peak_bytes: int = 0


class DryRun(Spec):
    """Times assume one try that uses its whole budget, on books of the level's full length."""

    design: str
    gate: str
    hardware: Hardware
    workers: int
    trials: tuple[Planned, ...]
    seconds: float
    peak_bytes: int


def plan_dry_run(exam: Exam, runs: Runs, workers: int) -> Activity[DryRun]:
    request, gate = (yield from with_rivals(exam.request)), exam.request.gate
    exam = exam.evolve(request=request)
    keys = request.keys + rival_keys(exam, request.seeds)
    stored = {result.key for result in ExamRunner(exam, runs).stored(keys)}
    todo = {(key.size, key.arm) for key in keys if key not in stored}
    jobs = {
        (size, arm): EstimateJob(
            design=request.design_of(arm),
            size=request.size(size),
            **max(map(gate.level, request.levels), key=lambda x: x.vocabulary).tokens,
            levels=tuple(map(gate.level, request.levels)),
            precision=exam.hardware.precision,
        )
        for size, arm in sorted(todo)
    }
    found = yield from require(list(jobs.values()), large=not request.small)
    estimates = dict(zip(jobs, found, strict=True))
    trials, ends = [], dict[TrialKey, float]()
    for key in keys:
        level = gate.level(key.level)
        steps = 0 if level.weights_of else level.recipe.steps
        planned = Planned(**key._asdict(), stored=key in stored, steps=steps)
        if not planned.stored:
            pace, recipe = estimates[key.size, key.arm][key.level], level.recipe
            looks = steps // recipe.check_every * recipe.check_books + recipe.selection_books
            books = request.books(level, key.arm) + (looks if steps else 0)
            seconds = steps * pace.seconds_per_step + books * pace.seconds_per_book
            planned = planned.evolve(seconds=seconds, peak_bytes=pace.peak_bytes)
        trials.append(planned)
        # A trial cannot start before the one whose weights it needs has ended.
        ends[key] = ends.get(key._replace(level=level.needs or ""), 0) + planned.seconds
    return DryRun(
        design=request.design.name,
        gate=gate.name,
        hardware=exam.hardware,
        workers=workers,
        trials=tuple(trials),
        seconds=max(sum(trial.seconds for trial in trials) / workers, *ends.values()),
        peak_bytes=max(trial.peak_bytes for trial in trials),
    )

"""A dry run: the trials of an exam, which of them are stored, and what the rest would take."""

from cogito.exam.dispatch import Activity, require
from cogito.exam.plan import Plan
from cogito.specs.base import Spec
from cogito.specs.exam import Exam, Seat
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


class Forecast(Spec):
    """Times assume one try that uses its whole budget, on books of the level's full length."""

    design: str
    gate: str
    hardware: Hardware
    workers: int
    trials: tuple[Planned, ...]
    seconds: float
    peak_bytes: int


def forecast(exam: Exam, runs: Runs, workers: int) -> Activity[Forecast]:
    request, gate = exam.request, exam.request.gate
    stored = {result.seat for result in Plan(exam, runs).survey(request.seats)[0]}
    todo = {(seat.size, seat.arm) for seat in request.seats if seat not in stored}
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
    trials, ends = [], dict[Seat, float]()
    for seat in request.seats:
        level = gate.level(seat.level)
        steps = 0 if level.weights_of else level.recipe.steps
        planned = Planned(**seat._asdict(), stored=seat in stored, steps=steps)
        if not planned.stored:
            pace, recipe = estimates[seat.size, seat.arm][seat.level], level.recipe
            looks = steps // recipe.check_every * recipe.check_books + recipe.selection_books
            books = level.books + (looks if steps else 0)
            seconds = steps * pace.seconds_per_step + books * pace.seconds_per_book
            planned = planned.model_copy(update={"seconds": seconds, "peak_bytes": pace.peak_bytes})
        trials.append(planned)
        # A trial cannot start before the one whose weights it needs has ended.
        ends[seat] = ends.get(seat._replace(level=level.needs or ""), 0) + planned.seconds
    return Forecast(
        design=request.design.name,
        gate=gate.name,
        hardware=exam.hardware,
        workers=workers,
        trials=tuple(trials),
        seconds=max(sum(trial.seconds for trial in trials) / workers, *ends.values()),
        peak_bytes=max(trial.peak_bytes for trial in trials),
    )

"""How many experiments a loop's hours will buy."""

from statistics import fmean

from cogito.exam.dry_run import plan_dry_run
from cogito.execution.scheduler import Activity
from cogito.specs.base import Spec
from cogito.specs.exam import Exam
from cogito.specs.gate import CANDIDATE
from cogito.specs.loop import Limits, Loop
from cogito.store.loops import LoopStore
from cogito.store.runs import Runs

CONFIRMING = 1 / 3  # of the time
ENOUGH = 10  # exams of its own, to go by a loop's pace so far


class Forecast(Spec):
    start: str
    gate: str
    hours: float
    workers: int
    measured: bool  # from this loop's own pace, and not from a few timed steps
    setup_seconds: float  # for the start and the controls
    seconds_each: float  # for one experiment, with its share of confirmations
    experiments: int


def forecast(
    loop: Loop, blank: Exam, journal: LoopStore, limits: Limits, workers: int
) -> Activity[Forecast]:
    decided = [x for x in journal.experiments(loop) if x.outcome]
    if measured := loop.spent.exams >= ENOUGH:
        exams_each = sum(x.counted_exams for x in decided) / len(decided)
        setup, each = 0.0, exams_each * loop.spent.seconds / loop.spent.exams
    else:
        setup, each = yield from _estimated(blank, journal.runs, workers, bool(decided))
    assert limits.hours
    count = max(0, 3600 * limits.hours - setup) // max(each, 1e-3)
    return Forecast(
        start=loop.start.name,
        gate=loop.gate_name,
        hours=limits.hours,
        workers=workers,
        measured=measured,
        setup_seconds=setup,
        seconds_each=each,
        experiments=int(min(count, limits.exams or count)),
    )


def _estimated(blank: Exam, runs: Runs, workers: int, begun: bool) -> Activity[tuple[float, float]]:
    """Most experiments end on one level, after those that it starts from."""
    gate = blank.request.gate
    planned = yield from plan_dry_run(
        blank.evolve(request=blank.request.evolve(fresh=True)), runs, workers
    )
    own = [trial for trial in planned.trials if trial.arm == CANDIDATE]
    lineages = ({x.name for x in gate.lineage(level)} for level in gate.levels if level.gates)
    alone = fmean(sum(x.seconds for x in own if x.level in names) for names in lineages)
    return 0 if begun else planned.seconds, alone / workers / (1 - CONFIRMING)

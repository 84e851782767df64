"""Score an exam's trained students on longer and longer books."""

from collections.abc import Sequence

from cogito.exam.conduct import Conduct
from cogito.exam.hiring import find_hardware
from cogito.exam.plan import Plan
from cogito.exam.progress import Watcher
from cogito.exam.request import chosen_arms
from cogito.exam.workers import Workers
from cogito.specs.base import InputError, length_label
from cogito.specs.document import unknown
from cogito.specs.exam import Exam, Seat
from cogito.specs.gate import Level
from cogito.store.runs import Runs
from cogito.tasks.audit import audit_levels

# Without a number of books, each length gets this many tokens, within these bounds.
TOKENS, FEWEST_BOOKS, MOST_BOOKS = 2**23, 8, 64


def stretched_levels(
    exam: Exam, level: str | None, start: int | None, to: int, books: int | None
) -> list[Level]:
    """Doubling lengths from `start`, or twice the training length, up to `to`."""
    gate = exam.request.gate
    if exam.imported:
        raise InputError(
            f"exam {exam.id} was imported, so its weights are elsewhere and its code is not run. "
            f"Sit it here first: {exam.request.command}"
        )
    if not exam.verdict:
        raise InputError(f"exam {exam.id} is unfinished. Finish it first: {exam.request.command}")
    seats = [r.seat for r in exam.results if r.trial.weights]
    trained = [x for x in gate.levels if not x.weights_of and any(s.level == x.name for s in seats)]
    if not trained:
        raise InputError(f"exam {exam.id} left no trained student. `cogito show` says why.")
    source = max(reversed(trained), key=lambda x: x.length)
    if level and (source := gate.level(gate.level(level).trained_at)) not in trained:
        raise InputError(f"--level: {unknown('trained level', level, (x.name for x in trained))}")
    if to <= source.length or not source.length < (start or to) <= to:
        raise InputError(
            f"--from and --to must rise from above {source.length}, "
            f"the length at which {source.name} was trained."
        )
    start = start or 2 * source.length
    lengths = [*(start * 2**n for n in range(64) if start * 2**n < to), to]
    return [
        source.model_copy(
            update={
                "name": f"{source.name}@{length_label(length)}",
                "role": "reported",
                "length": length,
                "books": books or min(max(TOKENS // length, FEWEST_BOOKS), MOST_BOOKS),
                "start_from": None,
                "weights_of": source.name,
            }
        )
        for length in lengths
    ]


def stretch(
    exam: Exam,
    levels: Sequence[Level],
    arms: Sequence[str],
    runs: Runs,
    workers: Workers,
    device: str | None,
    watch: Watcher,
) -> Exam:
    """Each student goes on until it reaches the floor. The scores are stored with the exam."""
    arms = chosen_arms(exam.request.gate, arms)
    request = exam.request
    workers.warm(len(arms))
    audits = audit_levels(request.gate, levels)
    hardware = find_hardware(workers, device, request, alone=False)
    students = [
        r.seat
        for r in exam.results
        if r.seat.level == levels[0].weights_of and r.trial.weights and r.seat.arm in arms
    ]
    exam = exam.model_copy(update={"audits": exam.audits | audits, "stretches": tuple(levels)})

    def agenda(exam: Exam) -> tuple[list[Seat], bool]:
        results, seats, alive = {r.seat: r for r in exam.results}, [], students
        for level in levels:
            here = [s._replace(level=level.name) for s in alive if not request.capped(level, s.arm)]
            seats += here
            figures = {seat: results[seat].figures for seat in here if seat in results}
            floor = audits[level.name].floor
            alive = [seat for seat, f in figures.items() if f and f.intervals.accuracy[0] > floor]
        return seats, True

    def save(own: Exam) -> Exam:
        return runs.amend(exam.id, lambda stored: _joined(stored, own))

    return save(Conduct(Plan(exam, runs, hardware.precision), agenda, save).run(workers, watch))


def _joined(stored: Exam, own: Exam) -> Exam:
    """Other scores stay, unless they are for one of these lengths and another number of books."""
    replaced = {level.name for level in own.stretches if level not in stored.stretches}
    levels = {level.name: level for level in (*stored.stretches, *own.stretches)}
    kept = (result for result in stored.results if result.seat.level not in replaced)
    results = {result.seat: result for result in (*kept, *own.results)}
    return stored.model_copy(
        update={
            "audits": stored.audits | {name: own.audits[name] for name in replaced},
            "stretches": tuple(sorted(levels.values(), key=lambda x: (x.trained_at, x.length))),
            "results": tuple(results[seat] for seat in sorted(results)),
        }
    )

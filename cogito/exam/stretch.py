"""Score an exam's trained students on longer and longer books."""

from collections.abc import Sequence

from cogito.config.plugins import load_class
from cogito.config.yaml_loader import Document
from cogito.exam.request import chosen_arms
from cogito.exam.runner import ExamRunner, find_hardware
from cogito.execution.executor import Executor
from cogito.execution.progress import Watcher
from cogito.specs.base import InputError, length_label, unknown
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.gate import Level, TaskSpec
from cogito.specs.results import Hardware
from cogito.store.runs import Runs
from cogito.tasks.audit import audit_levels

# Without a number of books, each length gets this many tokens, within these bounds.
TOKENS, FEWEST_BOOKS, MOST_BOOKS = 2**23, 8, 64


def stretched_levels(
    exam: Exam,
    level: str | None,
    start: int | None,
    to: int,
    books: int | None,
    questions: int | None = None,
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
    keys = [r.key for r in exam.results if r.trial.weights]
    trained = [x for x in gate.levels if not x.weights_of and any(s.level == x.name for s in keys)]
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
    asked = _asking(source, questions, lengths)
    return [
        source.evolve(
            task=asked,
            name=f"{source.name}@{length_label(length)}",
            role="reported",
            length=length,
            books=books or min(max(TOKENS // length, FEWEST_BOOKS), MOST_BOOKS),
            start_from=None,
            capacity=None,
            costed=False,
            weights_of=source.name,
        )
        for length in lengths
    ]


def _asking(source: Level, questions: int | None, lengths: Sequence[int]) -> TaskSpec:
    """The level's task with this many questions for each book, if it can set those books."""
    cls, options = load_class(source.task.code), source.task.options
    if questions and not (changes := cls(**options).asking(questions)):
        raise InputError(
            f"--questions: the task of {source.name} has a fixed number. Name a level of keyed, "
            "quote, prose or prose-quote with --level."
        )
    options = options | changes if questions else options
    task = Document(f"--questions {questions}").build(cls, options)
    if lengths[0] < task.whole:
        raise InputError(f"--from: that many questions need a book of {task.whole} tokens.")
    if refusal := task.refusal(lengths[-1]):
        raise InputError(f"--to: {refusal}")
    return source.task.evolve(options=options)


def stretch(
    exam: Exam,
    levels: Sequence[Level],
    arms: Sequence[str],
    runs: Runs,
    workers: Executor,
    device: str | None,
    watch: Watcher,
) -> Exam:
    """Each student goes on until it reaches the floor. The scores are stored with the exam."""
    arms = chosen_arms(exam.request.gate, arms)
    request = exam.request
    workers.warm(len(arms))
    audits = audit_levels(request.gate, levels)
    if exam.hardware.precision_asked:
        workers.precision = workers.precision or exam.hardware.precision
    hardware = find_hardware(workers, device, request, alone=False)
    exam = exam.evolve(audits=exam.audits | audits, stretches=tuple(levels))
    return _Stretcher(exam, runs, arms, hardware).run(workers, watch)


class _Stretcher(ExamRunner):
    def __init__(self, exam: Exam, runs: Runs, arms: Sequence[str], hardware: Hardware) -> None:
        super().__init__(exam, runs)
        self.scoring_precision, source = hardware.precision, exam.stretches[0].weights_of
        trained = (result.key for result in exam.results if result.trial.weights)
        self.students = [key for key in trained if key.level == source and key.arm in arms]

    def wanted(self) -> list[TrialKey]:
        exam, keys, alive = self.exam, [], self.students
        figures = {result.key: result.figures for result in exam.results}
        for level in exam.stretches:
            here = [
                x._replace(level=level.name) for x in alive if not exam.request.capped(level, x.arm)
            ]
            keys += here
            floor = exam.audits[level.name].floor
            alive = [x for x in here if (f := figures.get(x)) and f.intervals.accuracy[0] > floor]
        return keys

    def finished(self) -> bool:
        return False

    def save(self, last: bool) -> None:
        self.runs.amend(self.exam.id, lambda stored: _joined(stored, self.exam))


def _joined(stored: Exam, own: Exam) -> Exam:
    """Other scores stay, unless they are for one of these lengths and other books."""
    replaced = {level.name for level in own.stretches if level not in stored.stretches}
    levels = {level.name: level for level in (*stored.stretches, *own.stretches)}
    kept = (result for result in stored.results if result.key.level not in replaced)
    results = {result.key: result for result in (*kept, *own.results)}
    return stored.evolve(
        audits=stored.audits | {name: own.audits[name] for name in replaced},
        stretches=tuple(sorted(levels.values(), key=lambda x: (x.trained_at, x.length))),
        results=tuple(results[key] for key in sorted(results)),
    )

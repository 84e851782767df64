"""Commands that read and move results, on a small database and a large one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.commands import cogito, once, one_step_design, scratch, sit
from benchmarks.timing import Row, race
from cogito.store.rows import ExamRows, add_rows, exam_rows, replace_exams, work_row
from cogito.store.runs import Runs
from cogito.store.tables import ScoreRow, TrialRow

TRIALS_AN_EXAM = 20


def queries() -> Iterator[Row]:
    with scratch() as real, scratch() as small, scratch() as large:
        sit(real, f"{one_step_design(real)} --arm candidate")
        for database, trials in ((small, 100), (large, 100_000)):
            _fill(Runs(database, create=True), Runs(real), trials)
        for words in ("verdicts", "show", "compare e0000 e0001", "prune --older-than 0d"):
            works = (partial(cogito, *words.split(), "--db", path) for path in (large, small))
            ours, theirs = race(*works, seconds=2)
            yield Row("command", words.split()[0], "100,000 trials", ours, theirs, "100 trials")
        yield from _whole_database(large)


def _whole_database(database: Path) -> Iterator[Row]:
    """Commands that go through every exam."""
    lines, page, other = (database.with_name(x) for x in ("runs.jsonl", "page.html", "other.db"))
    for words in (
        ("board", "--db", database),
        ("report", "-o", page, "--db", database),
        ("export", "-o", lines, "--db", database),
        ("import", lines, "--db", other),
    ):
        yield Row("command", words[0], "100,000 trials", once(*words))


def _fill(runs: Runs, source: Runs, trials: int) -> None:
    """With copies of one real exam, whose trial is repeated under other seeds."""
    exam = source.exam("last")
    [result] = exam.results
    assert result.score
    sat, [seat], _ = exam_rows(exam)
    trial = work_row("", exam.created, "", result.trial)
    copies = []
    for number in range(trials // TRIALS_AN_EXAM):
        key = f"e{number:04}"
        seats = [
            seat | {"exam": key, "trial": f"{key}-{seed}", "score": "s", "seed": seed}
            for seed in range(TRIALS_AN_EXAM)
        ]
        copies.append(
            ExamRows(sat | {"id": key, "body": sat["body"].replace(exam.id, key)}, seats, {})
        )
    with runs.database.session(write=True) as session:
        add_rows(session, ScoreRow, [work_row("s", exam.created, "", result.score)])
        add_rows(session, TrialRow, (trial | {"id": s["trial"]} for x in copies for s in x.seats))
        replace_exams(session, copies)

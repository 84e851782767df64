"""Move exams between databases as JSON Lines: one exam a line, with its trials and scores."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ValidationError, model_validator
from sqlmodel import Session, select

from cogito.specs.base import InputError, Spec
from cogito.specs.document import dotted
from cogito.specs.exam import Exam
from cogito.specs.files import read_text
from cogito.store.rows import load_exams, save_exam, work_row
from cogito.store.runs import Runs
from cogito.store.tables import ExamRow, ScoreRow, TrialRow

MAX_BYTES = 2**30


class Origin(Spec):
    created: AwareDatetime
    fingerprint: str


class Line(Spec):
    format: Literal[1, 2, 3]  # each only adds keys
    exam: Exam
    work: dict[str, Origin]  # by the id of each trial and score

    @model_validator(mode="after")
    def _whole(self) -> "Line":
        exam = self.exam
        levels = exam.levels.keys() & exam.audits.keys()
        sizes = {size.name for size in exam.request.sizes}
        if not levels >= {*exam.request.levels, *(level.name for level in exam.stretches)}:
            raise ValueError("a level has no audit")
        for result in exam.results:
            if not {result.trial_id, result.score_id or result.trial_id} <= self.work.keys():
                raise ValueError("a trial or score has no entry in `work`")
            size, level, _, arm = result.seat
            if level not in levels or size not in sizes or arm not in exam.request.gate.arms:
                raise ValueError(f"a result is for {arm} on {level} at {size}, and the exam is not")
        return self


class Merge(Spec):
    added: int
    updated: int
    already_there: int


def lines(runs: Runs, exams: Sequence[Exam]) -> Iterator[Line]:
    with runs.database.session() as session:
        origins = {
            key: Origin(created=created, fingerprint=fingerprint)
            for table in (TrialRow, ScoreRow)
            for key, created, fingerprint in session.exec(
                select(table.id, table.created, table.fingerprint)
            )
        }
    for exam in exams:
        ids = [key for r in exam.results for key in (r.trial_id, r.score_id) if key]
        yield Line(format=3, exam=exam, work={key: origins[key] for key in ids})


def read_lines(path: Path) -> list[Line]:
    """The whole file, checked before any of it is stored."""
    texts = enumerate(read_text(path, MAX_BYTES).split("\n"), 1)
    found = [_parse(text, f"{path}, line {number}") for number, text in texts if text.strip()]
    if not found:
        raise InputError(f"{path}: the file is empty. Write it with `cogito export -o FILE`.")
    return found


def _parse(text: str, place: str) -> Line:
    try:
        return Line.model_validate_json(text)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["loc"] == ("format",) and isinstance(error["input"], int):
        raise InputError(f"{place}: written by a newer cogito. Upgrade cogito to import it.")
    problem = ": ".join(filter(None, (dotted(error["loc"]), error["msg"])))
    raise InputError(f"{place}: {problem}. Import takes the JSON Lines of `cogito export`.")


def merge(runs: Runs, incoming: Sequence[Line]) -> Merge:
    """All or nothing. An exam that is here already is replaced only by a later state of itself."""
    added = updated = 0
    with runs.database.session(write=True) as session:
        stored = {key for table in (TrialRow, ScoreRow) for key in session.exec(select(table.id))}
        for line in incoming:
            row = session.get(ExamRow, line.exam.id)
            [here] = load_exams(session, [row]) if row else [None]
            if here and _progress(line.exam) <= _progress(here):
                continue
            _add_work(session, line, stored)
            # What came from a file is never run: its source is there to be read.
            save_exam(session, line.exam.model_copy(update={"imported": True}))
            added, updated = added + (not here), updated + bool(here)
    return Merge(added=added, updated=updated, already_there=len(incoming) - added - updated)


def _progress(exam: Exam) -> tuple[bool, int]:
    return exam.verdict is not None, len(exam.results)


def _add_work(session: Session, line: Line, stored: set[str]) -> None:
    for result in line.exam.results:
        for key, value in ((result.trial_id, result.trial), (result.score_id, result.score)):
            if key and value and key not in stored:
                stored.add(key)
                session.add(
                    work_row(key, line.work[key].created, line.work[key].fingerprint, value)
                )

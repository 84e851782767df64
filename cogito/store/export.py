"""Move exams between databases as JSON Lines: one exam a line, with its trials and scores."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, ValidationError, model_validator
from pydantic_core import from_json
from sqlalchemy import func
from sqlmodel import col, select

from cogito.config.files import text_lines
from cogito.specs.base import InputError, Spec, dotted
from cogito.specs.exam import Exam
from cogito.specs.results import Score, Trial
from cogito.store.migrations import DAMAGE, upgrade_exam
from cogito.store.rows import (
    ExamRows,
    Row,
    add_rows,
    exam_rows,
    replace_exams,
    work_row,
    work_table,
)
from cogito.store.runs import EXAMS_AT_ONCE, Runs
from cogito.store.tables import ExamRow, ResultRow, ScoreRow, TrialRow

MAX_BYTES = 2**30
TAKES = "Import takes the JSON Lines of `cogito export`."


class Origin(Spec):
    created: AwareDatetime
    fingerprint: str


class Line(Spec):
    format: Literal[4]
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
            if (result.score_id is None) != (result.score is None):
                raise ValueError("a result has a score or its id, and not both")
            size, level, _, arm = result.key
            if (
                level not in levels
                or size not in sizes
                or arm not in (*exam.request.gate.arms, *exam.request.rivals)
            ):
                raise ValueError(f"a result is for {arm} on {level} at {size}, and the exam is not")
        return self


class Merge(Spec):
    added: int
    updated: int
    already_there: int


def lines(runs: Runs, exams: Iterable[Exam]) -> Iterator[Line]:
    waiting = iter(exams)
    while some := list(islice(waiting, EXAMS_AT_ONCE)):
        seats = [result for exam in some for result in exam.results]
        keys = json.dumps([key for r in seats for key in (r.trial_id, r.score_id)])
        wanted = select(func.json_each(keys).table_valued("value").c.value)  # any number of them
        with runs.database.session() as session:
            origins = {
                key: Origin(created=created, fingerprint=fingerprint)
                for table in (TrialRow, ScoreRow)
                for key, created, fingerprint in session.exec(
                    select(table.id, table.created, table.fingerprint).where(
                        col(table.id).in_(wanted)
                    )
                )
            }
        for exam in some:
            ids = [key for r in exam.results for key in (r.trial_id, r.score_id) if key]
            yield Line(format=4, exam=exam, work={key: origins[key] for key in ids})


def read_lines(path: Path) -> Iterator[Line]:
    """Also from the one document of `export --json`, which is a list of the same lines."""
    numbered = ((n, text) for n, text in enumerate(text_lines(path, MAX_BYTES), 1) if text.strip())
    if not (first := next(numbered, None)):
        raise InputError(f"{path}: the file is empty. Write it with `cogito export -o FILE`.")
    if first[1].lstrip().startswith("["):
        items = _json("".join(text for _, text in chain([first], numbered)), str(path))
        yield from (_line(item, f"{path}, exam {n}") for n, item in enumerate(items, 1))
    else:
        for number, text in chain([first], numbered):
            yield _line(_json(text, place := f"{path}, line {number}"), place)


def _json(text: str, place: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(f"{place}: Invalid JSON: {error}. {TAKES}") from None


def _line(data: Any, place: str) -> Line:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > 4:
        raise InputError(f"{place}: written by a newer cogito. Upgrade cogito to import it.")
    try:
        if version in (1, 2, 3):
            data |= {"format": 4, "exam": upgrade_exam(data["exam"], local=False)}
        return Line.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        problem = ": ".join(filter(None, (dotted(error["loc"]), error["msg"])))
    except DAMAGE as damage:
        problem = f"it is no whole exam ({damage!r})"
    raise InputError(f"{place}: {problem}. {TAKES}")


class ImportBatch:
    """Lines, turned into rows before the database is opened, so that it is locked only briefly."""

    def __init__(self, incoming: Iterable[Line]) -> None:
        self.exams: list[ExamRows] = []
        self.work: dict[type[TrialRow | ScoreRow], dict[str, Row]] = {TrialRow: {}, ScoreRow: {}}
        for line in incoming:
            # What came from a file is never run: its source is there to be read.
            self.exams.append(exam_rows(line.exam.evolve(imported=True)))
            for result in line.exam.results:
                self._note(line, result.trial_id, result.trial)
                if result.score_id and result.score:
                    self._note(line, result.score_id, result.score)

    def _note(self, line: Line, key: str, value: Trial | Score) -> None:
        if key not in (rows := self.work[work_table(type(value))]):
            rows[key] = work_row(key, line.work[key].created, line.work[key].fingerprint, value)

    def merge(self, runs: Runs) -> Merge:
        """All or nothing. An exam that is there already gives way only to a later state."""
        seats = select(func.count()).where(ResultRow.exam == ExamRow.id).scalar_subquery()
        added, updated, chosen = 0, 0, {}
        with runs.database.session(write=True) as session:
            stored = session.exec(select(ExamRow.id, ExamRow.verdict, seats))
            progress = {key: (bool(verdict), count) for key, verdict, count in stored}
            for rows in self.exams:
                key, own = rows.exam["id"], (bool(rows.exam["verdict"]), len(rows.seats))
                if key not in progress or own > progress[key]:
                    added, updated = added + (key not in progress), updated + (key in progress)
                    progress[key], chosen[key] = own, rows
            for table, work in self.work.items():
                add_rows(session, table, work.values())
            replace_exams(session, list(chosen.values()))
        return Merge(added=added, updated=updated, already_there=len(self.exams) - added - updated)

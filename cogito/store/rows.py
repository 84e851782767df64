"""Turn exams, trials and scores into rows, and back.

Rows are plain dicts, written in bulk. An ORM object for each would cost more than all the rest.
Each module of a user's Python is stored once, and bodies name it by its hash.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import bindparam
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Session, SQLModel, col, delete, select

from cogito.specs.base import Spec
from cogito.specs.exam import Exam, Result, TrialKey
from cogito.specs.results import Score, Trial
from cogito.store.tables import ExamRow, ResultRow, ScoreRow, SourceRow, TrialRow

Row = dict[str, Any]


class ExamRows(NamedTuple):
    exam: Row
    seats: list[Row]
    texts: dict[str, str]  # of the Python that it names, by hash


def exam_rows(exam: Exam) -> ExamRows:
    request, texts = exam.request, dict[str, str]()
    row = {
        "id": exam.id,
        "created": exam.created,
        "request": request.fingerprint,
        "design": request.design.name,
        "design_fingerprint": request.design.fingerprint,
        "gate": request.gate.name,
        "gate_fingerprint": request.gate.fingerprint,
        "sizes": ",".join(size.name for size in request.sizes),
        "stream": request.stream,
        "verdict": exam.verdict.name if exam.verdict else None,
        "reasons": json.dumps(exam.verdict.reasons if exam.verdict else []),
        "seconds": exam.seconds,
        "body": exam.model_dump_json(exclude={"results"}, context=texts),
    }
    seats = [
        {"exam": exam.id, "trial": r.trial_id, "score": r.score_id, "reused": r.reused}
        | r.key._asdict()
        for r in exam.results
    ]
    return ExamRows(row, seats, texts)


def work_table(kind: type[Trial | Score]) -> type[TrialRow | ScoreRow]:
    return TrialRow if kind is Trial else ScoreRow


def work_row(key: str, created: datetime, fingerprint: str, value: Trial | Score) -> Row:
    named = {"id": key, "created": created, "fingerprint": fingerprint}
    return named | {"outcome": value.outcome, "body": value.model_dump_json()}


def add_rows(session: Session, table: type[SQLModel], rows: Iterable[Row]) -> None:
    """Those that are there already stay as they are."""
    if rows := list(rows):
        session.connection().execute(insert(table).on_conflict_do_nothing(), rows)


def replace_exams(session: Session, exams: Sequence[ExamRows]) -> None:
    if keys := [{"key": rows.exam["id"]} for rows in exams]:
        for table, column in ((ResultRow, ResultRow.exam), (ExamRow, ExamRow.id)):
            session.connection().execute(delete(table).where(col(column) == bindparam("key")), keys)
    keep_texts(session, {digest: text for rows in exams for digest, text in rows.texts.items()})
    add_rows(session, ExamRow, (rows.exam for rows in exams))
    add_rows(session, ResultRow, (seat for rows in exams for seat in rows.seats))


def load_exams(session: Session, keys: Sequence[str]) -> list[Exam]:
    """Those of these ids that exist, in this order."""
    bodies = select(ExamRow.id, ExamRow.body).where(col(ExamRow.id).in_(keys))
    found = dict(session.exec(bodies).all())
    columns = [
        getattr(ResultRow, x) for x in ("exam", "trial", "score", "reused", *TrialKey._fields)
    ]
    seats = (
        select(TrialRow.body, ScoreRow.body, *columns)
        .select_from(ResultRow)
        .join(TrialRow, col(TrialRow.id) == ResultRow.trial)
        .outerjoin(ScoreRow, col(ScoreRow.id) == ResultRow.score)
        .where(col(ResultRow.exam).in_(found))
    )
    results: dict[str, list[Result]] = {key: [] for key in keys if key in found}
    # Controls are shared among exams, so most bodies come many times.
    trial, score = cache(Trial.model_validate_json), cache(Score.model_validate_json)
    for trial_body, score_body, key, trial_id, score_id, reused, *seat in session.exec(seats).all():
        result = Result(
            key=TrialKey(*seat),
            trial_id=trial_id,
            trial=trial(trial_body),
            score_id=score_id,
            score=score(score_body) if score_body else None,
            reused=reused,
        )
        results[key].append(result)
    texts = text_finder(session)
    return [
        Exam.model_validate_json(found[key], context=texts).evolve(
            results=tuple(sorted(own, key=lambda result: result.key))
        )
        for key, own in results.items()
    ]


def keep_texts(session: Session, texts: Mapping[str, str]) -> None:
    if rows := [{"sha256": digest, "text": text} for digest, text in texts.items()]:
        session.connection().execute(insert(SourceRow).on_conflict_do_nothing(), rows)


def body_of(session: Session, value: Spec, **options: Any) -> str:
    """Its JSON, once the texts that this names are stored."""
    texts: dict[str, str] = {}
    body = value.model_dump_json(context=texts, **options)
    keep_texts(session, texts)
    return body


def text_finder(session: Session) -> Callable[[str], str]:
    """The context in which a body is validated."""

    @cache
    def find(digest: str) -> str:
        text = session.exec(select(SourceRow.text).where(SourceRow.sha256 == digest)).first()
        if text is None or hashlib.sha256(text.encode()).hexdigest() != digest:
            raise ValueError(f"the source {digest[:12]} is missing or altered")
        return text

    return find

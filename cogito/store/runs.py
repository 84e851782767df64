"""Save and find exams, trials and scores. Callers get frozen values, never rows."""

import json
import secrets
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from sqlmodel import Session, col, select

from cogito.specs.base import InputError
from cogito.specs.exam import Exam, Request, Result, Seat, Summary
from cogito.specs.results import ACCIDENTS, Score, Trial
from cogito.store.database import Database
from cogito.store.tables import ExamRow, ScoreRow, SeatRow, TrialRow
from cogito.store.weights import Weights

Work = TypeVar("Work", Trial, Score)


class Stored(NamedTuple, Generic[Work]):
    id: str
    created: datetime
    value: Work


def new_id(digits: int) -> str:
    # A letter first, so that no spreadsheet takes an id for a number.
    return secrets.choice("abcdf") + secrets.token_hex(digits)[: digits - 1]


def now() -> datetime:
    return datetime.now(UTC)


def exam_row(exam: Exam) -> ExamRow:
    request = exam.request
    return ExamRow(
        id=exam.id,
        created=exam.created,
        request=request.fingerprint,
        design=request.design.name,
        design_fingerprint=request.design.fingerprint,
        gate=request.gate.name,
        gate_fingerprint=request.gate.fingerprint,
        sizes=",".join(size.name for size in request.sizes),
        verdict=exam.verdict.name if exam.verdict else None,
        reasons=json.dumps(exam.verdict.reasons if exam.verdict else []),
        seconds=exam.seconds,
        body=exam.model_dump_json(exclude={"results"}, by_alias=True),
    )


def seat_row(exam: str, result: Result) -> SeatRow:
    return SeatRow(
        exam=exam,
        **result.seat._asdict(),
        trial=result.trial_id,
        score=result.score_id,
        reused=result.reused,
    )


class Runs:
    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        self.database = Database(path, create)
        self.weights = Weights(path.with_name("runs"))

    def add(self, fingerprint: str, value: Work) -> Stored[Work]:
        table = TrialRow if isinstance(value, Trial) else ScoreRow
        stored = Stored(new_id(20), now(), value)
        with self.database.session(write=True) as session:
            session.add(
                table(
                    id=stored.id,
                    created=stored.created,
                    fingerprint=fingerprint,
                    outcome=value.outcome,
                    body=value.model_dump_json(),
                )
            )
        return stored

    def find(
        self,
        kind: type[Work],
        fingerprint: str,
        since: datetime | None = None,
        excluding: Collection[str] = (),
        preferring: Collection[str] = (),
    ) -> Stored[Work] | None:
        """The newest work with this fingerprint that did not end in an accident."""
        table = TrialRow if kind is Trial else ScoreRow
        query = select(table).where(
            table.fingerprint == fingerprint,
            col(table.outcome).not_in(ACCIDENTS),
            col(table.id).not_in(excluding),
        )
        if since:
            query = query.where(table.created >= since)
        with self.database.session() as session:
            order = (col(table.id).in_(preferring).desc(), col(table.created).desc())
            row = session.exec(query.order_by(*order).limit(1)).first()
            return Stored(row.id, row.created, kind.model_validate_json(row.body)) if row else None

    def save(self, exam: Exam) -> None:
        """Store the exam as it now stands. Saving it twice is the same as once."""
        with self.database.session(write=True) as session:
            session.merge(exam_row(exam))
            session.flush()
            old = session.exec(select(SeatRow).where(SeatRow.exam == exam.id)).all()
            seats = {result.seat for result in exam.results}
            for row in old:
                if Seat(row.size, row.level, row.seed, row.arm) not in seats:
                    session.delete(row)
            for result in exam.results:
                session.merge(seat_row(exam.id, result))

    def unfinished(self, request: Request) -> Exam | None:
        """The last exam that was asked the same, if it was interrupted."""
        query = select(ExamRow).where(ExamRow.request == request.fingerprint)
        with self.database.session() as session:
            row = session.exec(query.order_by(col(ExamRow.created).desc()).limit(1)).first()
            return load_exam(session, row) if row and row.verdict is None else None

    def exam(self, name: str) -> Exam:
        """By id, by the start of an id, or `last`."""
        query = select(ExamRow).order_by(col(ExamRow.created).desc()).limit(2)
        if name != "last":
            query = query.where(col(ExamRow.id).startswith(name, autoescape=True))
        with self.database.session() as session:
            rows = session.exec(query).all()
            if not rows and name == "last":
                raise InputError(f"{self.path}: no exams yet. Run `cogito exam cells` first.")
            if not rows:
                raise InputError(f"{self.path}: no exam {name!r}. `cogito verdicts` lists them.")
            if len(rows) > 1 and name != "last":
                raise InputError(f"several exams have ids that start {name!r}. Give more of it.")
            return load_exam(session, rows[0])

    def summaries(
        self, since: datetime | None = None, limit: int | None = None, **equal: str | None
    ) -> list[Summary]:
        """Newest first. `equal` names columns, and the values that they must have."""
        names = list(Summary.model_fields)
        query = select(*(getattr(ExamRow, name) for name in names))
        query = query.where(*(getattr(ExamRow, k) == v for k, v in equal.items() if v is not None))
        if since:
            query = query.where(ExamRow.created >= since)
        with self.database.session() as session:
            rows = session.exec(query.order_by(col(ExamRow.created).desc()).limit(limit)).all()
        return [Summary(**row._asdict() | {"reasons": json.loads(row.reasons)}) for row in rows]


def load_exam(session: Session, row: ExamRow) -> Exam:
    query = (
        select(SeatRow, TrialRow.body, ScoreRow.body)
        .join(TrialRow, col(TrialRow.id) == SeatRow.trial)
        .outerjoin(ScoreRow, col(ScoreRow.id) == SeatRow.score)
        .where(SeatRow.exam == row.id)
    )
    results = [
        Result(
            seat=Seat(seat.size, seat.level, seat.seed, seat.arm),
            trial_id=seat.trial,
            trial=Trial.model_validate_json(trial),
            score_id=seat.score,
            score=Score.model_validate_json(score) if score else None,
            reused=seat.reused,
        )
        for seat, trial, score in session.exec(query)
    ]
    results.sort(key=lambda result: result.seat)
    return Exam.model_validate_json(row.body).model_copy(update={"results": tuple(results)})

"""Save and find exams, trials and scores. Callers get frozen values, never rows."""

import json
import secrets
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from sqlmodel import Session, col, select

from cogito.specs.base import InputError
from cogito.specs.exam import Exam, Request, Summary
from cogito.specs.results import ACCIDENTS, Score, Trial
from cogito.store.checkpoints import Checkpoints
from cogito.store.database import Database
from cogito.store.place import find_database
from cogito.store.rows import load_exams, save_exam, work_row
from cogito.store.tables import ExamRow, ScoreRow, TrialRow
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


def open_runs(given: Path | str | None, create: bool = False) -> "Runs":
    return Runs(find_database(given), create)


class Runs:
    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        self.database = Database(path, create)
        self.weights = Weights(path.with_name("runs"))
        self.checkpoints = Checkpoints(self.weights.folder)

    def bytes_on_disk(self) -> int:
        total = 0
        for path in (self.path, *self.weights.folder.rglob("*")):
            with suppress(FileNotFoundError):  # another process may be moving it
                total += path.stat().st_size
        return total

    def add(
        self,
        fingerprint: str,
        value: Work,
        since: datetime | None = None,
        excluding: Collection[str] = (),
    ) -> Stored[Work]:
        """Store it, unless another process has meanwhile stored the same work. Then that stands."""
        stored = Stored(new_id(20), now(), value)
        with self.database.session(write=True) as session:
            twin = _newest(session, type(value), fingerprint, since, excluding, ())
            if twin and value.outcome not in ACCIDENTS:
                return twin
            session.add(work_row(stored.id, stored.created, fingerprint, value))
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
        with self.database.session() as session:
            return _newest(session, kind, fingerprint, since, excluding, preferring)

    def save(self, exam: Exam) -> None:
        """Store the exam as it now stands, unless another process has already finished it."""
        with self.database.session(write=True) as session:
            if not session.exec(select(ExamRow.verdict).where(ExamRow.id == exam.id)).first():
                save_exam(session, exam)

    def amend(self, key: str, change: Callable[[Exam], Exam]) -> Exam:
        """Change a stored exam under the lock, so that no other process's change is lost."""
        with self.database.session(write=True) as session:
            [stored] = load_exams(session, [session.get_one(ExamRow, key)])
            save_exam(session, changed := change(stored))
        return changed

    def unfinished(self, request: Request) -> Exam | None:
        """The last exam that was asked the same, if it was interrupted."""
        query = select(ExamRow).where(ExamRow.request == request.fingerprint)
        with self.database.session() as session:
            row = session.exec(query.order_by(col(ExamRow.created).desc()).limit(1)).first()
            return load_exams(session, [row])[0] if row and row.verdict is None else None

    def exam(self, name: str) -> Exam:
        """By `last`, by a design's name for its latest exam, or by an id or the start of one."""
        newest = select(ExamRow).order_by(col(ExamRow.created).desc())
        named = newest if name == "last" else newest.where(ExamRow.design == name)
        by_id = newest.where(col(ExamRow.id).startswith(name, autoescape=True))
        with self.database.session() as session:
            rows = session.exec(named.limit(1)).all() or session.exec(by_id.limit(2)).all()
            if not rows and name == "last":
                raise InputError(f"{self.path}: no exams yet. Run `cogito exam cells` first.")
            if not rows:
                raise InputError(f"{self.path}: no exam {name!r}. `cogito verdicts` lists them.")
            if len(rows) > 1:
                raise InputError(f"several exams have ids that start {name!r}. Give more of it.")
            return load_exams(session, rows)[0]

    def get(self, key: str) -> Exam | None:
        """By its whole id."""
        with self.database.session() as session:
            row = session.get(ExamRow, key)
            return load_exams(session, [row])[0] if row else None

    def exams(self, gate_fingerprint: str | None = None) -> list[Exam]:
        """Oldest first."""
        query = select(ExamRow).order_by(col(ExamRow.created))
        if gate_fingerprint:
            query = query.where(ExamRow.gate_fingerprint == gate_fingerprint)
        with self.database.session() as session:
            return load_exams(session, session.exec(query).all())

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


def _newest(
    session: Session,
    kind: type[Work],
    fingerprint: str,
    since: datetime | None,
    excluding: Collection[str],
    preferring: Collection[str],
) -> Stored[Work] | None:
    table = TrialRow if kind is Trial else ScoreRow
    query = select(table).where(
        table.fingerprint == fingerprint,
        col(table.outcome).not_in(ACCIDENTS),
        col(table.id).not_in(excluding),
    )
    if since:
        query = query.where(table.created >= since)
    order = (col(table.id).in_(preferring).desc(), col(table.created).desc())
    row = session.exec(query.order_by(*order).limit(1)).first()
    return Stored(row.id, row.created, kind.model_validate_json(row.body)) if row else None

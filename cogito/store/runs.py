"""Save and find exams, trials and scores. Callers get frozen values, never rows."""

import json
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlmodel import Session, col, func, select

from cogito.config.catalog import Kind, locate
from cogito.config.overrides import variant_names
from cogito.config.yaml_loader import Document
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.exam import Exam, Request, Summary
from cogito.specs.results import ACCIDENTS, Score, Trial
from cogito.store.database import Database
from cogito.store.rows import (
    add_rows,
    exam_rows,
    load_exams,
    replace_exams,
    text_finder,
    work_row,
    work_table,
)
from cogito.store.tables import ExamRow
from cogito.store.weights import Checkpoints, Weights

# Exams are read this many at a time, which bounds the memory and the time that writers wait.
EXAMS_AT_ONCE = 200

NEWEST = select(ExamRow.id).order_by(col(ExamRow.created).desc())


class Stored[Work: (Trial, Score)](NamedTuple):
    id: str
    created: datetime
    value: Work


def new_id(digits: int) -> str:
    # A letter first, so that no spreadsheet takes an id for a number.
    return secrets.choice("abcdf") + secrets.token_hex(digits)[: digits - 1]


def now() -> datetime:
    return datetime.now(UTC)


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

    def add[Work: (Trial, Score)](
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
                stored = twin
            else:
                row = work_row(stored.id, stored.created, fingerprint, value)
                add_rows(session, work_table(type(value)), [row])
        # Its checkpoint may be what it crashed on. Any other accident leaves that worth keeping.
        if value.outcome == "crashed" or value.outcome not in ACCIDENTS:
            self.checkpoints.drop(fingerprint)
        return stored

    def find[Work: (Trial, Score)](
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
                replace_exams(session, [exam_rows(exam)])

    def amend(self, key: str, change: Callable[[Exam], Exam]) -> Exam:
        """Change a stored exam under the lock, so that no other process's change is lost."""
        with self.database.session(write=True) as session:
            changed = change(*load_exams(session, [key]))
            replace_exams(session, [exam_rows(changed)])
        return changed

    def unfinished(self, request: Request) -> Exam | None:
        """The last exam that was asked the same, if it was interrupted."""
        query = NEWEST.where(ExamRow.request == request.fingerprint).limit(1)
        with self.database.session() as session:
            found = load_exams(session, session.exec(query).all())
        return next((exam for exam in found if not exam.verdict), None)

    def known_as(self, kind: Kind, text: str) -> str:
        """The name under which a design or a gate is stored, given that name or its file."""
        if not self.summaries(None, 1, **{kind: text}):
            with suppress(InputError):
                return str(Document.read(locate(kind, text)).data.get("name", text))
        return text

    def exam(self, name: str) -> Exam:
        """By `last`, by a design's name for its latest exam, or by an id or the start of one."""
        named = (
            NEWEST
            if name == "last"
            else NEWEST.where(ExamRow.design == self.known_as("design", name))
        )
        by_id = NEWEST.where(col(ExamRow.id).startswith(name, autoescape=True))
        with self.database.session() as session:
            keys = session.exec(named.limit(1)).all() or session.exec(by_id.limit(2)).all()
            if not keys and name == "last":
                raise InputError(f"{self.path}: no exams yet. Run `cogito exam indexed` first.")
            if not keys:
                raise InputError(f"{self.path}: no exam {name!r}. `cogito verdicts` lists them.")
            if len(keys) > 1:
                raise InputError(f"several exams have ids that start {name!r}. Give more of it.")
            return load_exams(session, keys)[0]

    def get(self, key: str) -> Exam | None:
        """By its whole id."""
        with self.database.session() as session:
            return next(iter(load_exams(session, [key])), None)

    def exams(self, **equal: str) -> Iterator[Exam]:
        """Oldest first. `equal` names columns, and the values that they must have."""
        with self.database.session() as session:
            keys = session.exec(NEWEST.filter_by(**equal)).all()[::-1]
        for start in range(0, len(keys), EXAMS_AT_ONCE):
            with self.database.session() as session:
                loaded = load_exams(session, keys[start : start + EXAMS_AT_ONCE])
            yield from loaded

    def variants(self) -> dict[tuple[str, str], str]:
        """The longer names of the designs that share their name with another."""
        names = select(ExamRow.design).group_by(col(ExamRow.design))
        names = names.having(func.count(col(ExamRow.design_fingerprint).distinct()) > 1)
        query = select(func.json_extract(ExamRow.body, "$.request.design"))
        query = query.where(col(ExamRow.design).in_(names))
        query = query.group_by(col(ExamRow.design), col(ExamRow.design_fingerprint))
        with self.database.session() as session:
            texts = text_finder(session)
            bodies = session.exec(query)
            return variant_names(Design.model_validate_json(x, context=texts) for x in bodies)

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


def _newest[Work: (Trial, Score)](
    session: Session,
    kind: type[Work],
    fingerprint: str,
    since: datetime | None,
    excluding: Collection[str],
    preferring: Collection[str],
) -> Stored[Work] | None:
    table = work_table(kind)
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

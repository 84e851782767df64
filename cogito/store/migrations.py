"""Bring what an earlier cogito stored up to the present format."""

import json
import re
from contextlib import suppress
from typing import Any

from sqlmodel import Session, SQLModel, select

from cogito.config.snapshot import recovered
from cogito.specs.base import InputError
from cogito.specs.code import MAIN, Code
from cogito.specs.exam import Exam
from cogito.specs.loop import Experiment, Loop
from cogito.store.rows import body_of, exam_rows, keep_texts, load_exams
from cogito.store.tables import SCHEMA_VERSION, ExamRow, ExperimentRow, LoopRow

Json = dict[str, Any]

# Up to format 3 a shipped class was known by its module and name. The rest are named as it was.
RENAMED = {
    "NotebookStudent": "notebook",
    "ImplicitChain": "ict",
    "MixerStudent": "mixer",
    "HfStudent": "hf",
}
# A damaged row is left as it is, and is reported to whoever asks for it.
DAMAGE = (ValueError, KeyError, TypeError, AttributeError)


def upgrade(session: Session) -> None:
    # Asked again under the lock, since another process may have got there first.
    connection = session.connection()
    version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
    if version < 2:
        connection.exec_driver_sql(
            "ALTER TABLE exam ADD COLUMN stream VARCHAR NOT NULL DEFAULT 'final'"
        )
    SQLModel.metadata.create_all(connection)
    if version < 4:
        _exams(session)
        _loops(session)
    connection.exec_driver_sql(f"PRAGMA user_version = {SCHEMA_VERSION}")


def upgrade_exam(exam: Json, local: bool) -> Json:
    """From format 3 or earlier. Only a local exam's imports are looked for on this disk."""
    request = exam["request"]
    for design in (request["design"], *request["gate"]["controls"].values()):
        _design(design, local)
    for level in (*request["gate"]["levels"], *exam.get("stretches", ())):
        level["task"]["code"] = _code("task", level["task"]["code"], local)
    return exam


def _design(design: Json, local: bool = True) -> None:
    hosted = design.get("mixer") or design.get("hf")
    design["student"] = _code("host" if hosted else "student", design["student"], local)
    if design.get("mixer"):
        design["mixer"] = _code("mixer", design["mixer"], local)


def _code(kind: str, old: Json, local: bool) -> Json:
    if old["source"] is None:
        dashed = re.sub("(?<=.)(?=[A-Z])", "-", old["name"]).lower()
        return {"kind": kind, "name": RENAMED.get(old["name"], dashed)}
    sources = {MAIN: {"path": old["module"], "text": old["source"]}}
    code = Code(kind=kind, name=old["name"], module=MAIN, sources=sources, unsaved=old["imported"])
    with suppress(InputError):
        code = recovered(code) if local else code
    return code.model_dump()


def _exams(session: Session) -> None:
    """Their fingerprints are worked out anew, so that they share boards with later exams."""
    for key in session.exec(select(ExamRow.id)).all():
        row = session.get_one(ExamRow, key)
        with suppress(*DAMAGE):
            body = json.loads(row.body)
            rows = exam_rows(Exam.model_validate(upgrade_exam(body, not body.get("imported"))))
            keep_texts(session, rows.texts)
            row.sqlmodel_update(rows.exam)
        session.flush()


def _loops(session: Session) -> None:
    """A loop takes its gate from one of its exams. With none, it takes that of its next start."""
    sat: dict[str, list[str]] = {}
    for row in session.exec(select(ExperimentRow)).all():
        with suppress(*DAMAGE):
            _design((body := json.loads(row.body))["design"])
            experiment = Experiment.model_validate(body)
            row.body = body_of(session, experiment)
            row.design_fingerprint = experiment.design.fingerprint
            sat.setdefault(row.loop, []).extend(experiment.exams.values())
    for stored in session.exec(select(LoopRow)).all():
        with suppress(*DAMAGE):
            _design((body := json.loads(stored.body))["start"])
            exams = (x for key in sat.get(stored.id, ()) for x in load_exams(session, [key]))
            del body["gate_fingerprint"]
            body["pinned_gate"] = next((x.request.gate for x in exams if not x.imported), None)
            stored.body = body_of(session, Loop.model_validate(body))

"""The schema of `runs.db`. Columns serve look-ups, and each row's `body` holds the whole value."""

from datetime import datetime

from sqlmodel import Field, SQLModel

# Kept in SQLite's user_version. A change to a table or a body needs a new one, and a migration.
SCHEMA_VERSION = 4
APPLICATION_ID = int.from_bytes(b"cogi")


class ExamRow(SQLModel, table=True):
    __tablename__ = "exam"

    id: str = Field(primary_key=True)
    created: datetime = Field(index=True)
    request: str = Field(index=True)
    design: str = Field(index=True)
    design_fingerprint: str
    gate: str = Field(index=True)
    gate_fingerprint: str
    sizes: str
    stream: str
    verdict: str | None = Field(index=True)
    reasons: str
    seconds: float
    body: str  # an Exam without its results


class WorkRow(SQLModel):
    """Finished work. It never changes, and the newest with a fingerprint is the one reused."""

    id: str = Field(primary_key=True)
    created: datetime
    fingerprint: str = Field(index=True)
    outcome: str
    body: str


class TrialRow(WorkRow, table=True):
    __tablename__ = "trial"


class ScoreRow(WorkRow, table=True):
    __tablename__ = "score"


class ResultRow(SQLModel, table=True):
    __tablename__ = "seat"

    exam: str = Field(primary_key=True, foreign_key="exam.id")
    size: str = Field(primary_key=True)
    level: str = Field(primary_key=True)
    seed: int = Field(primary_key=True)
    arm: str = Field(primary_key=True)
    trial: str = Field(foreign_key="trial.id")
    score: str | None = Field(foreign_key="score.id")
    reused: bool


class LoopRow(SQLModel, table=True):
    __tablename__ = "loop"

    id: str = Field(primary_key=True)
    updated: datetime
    body: str


class ExperimentRow(SQLModel, table=True):
    __tablename__ = "experiment"

    loop: str = Field(primary_key=True, foreign_key="loop.id")
    number: int = Field(primary_key=True)
    design_fingerprint: str
    outcome: str | None
    body: str


class SourceRow(SQLModel, table=True):
    __tablename__ = "source"

    sha256: str = Field(primary_key=True)
    text: str

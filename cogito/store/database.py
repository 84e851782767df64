"""Open `runs.db` so that several processes can share it, and any of them can be killed."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, StaticPool, event
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, SQLModel, create_engine

from cogito.specs.base import InfrastructureError, InputError
from cogito.store.locks import lock_fault
from cogito.store.migrations import upgrade
from cogito.store.tables import APPLICATION_ID, SCHEMA_VERSION

LOCK_SECONDS = 60
MEMORY = "file::memory:"
MENDS = {
    "SQLITE_FULL": "Free some disk space, then run the same command again.",
    "SQLITE_IOERR": "Check that the disk has room, then run the same command again.",
    "SQLITE_BUSY": f"Another program has held it for {LOCK_SECONDS} s. Close that, and try again.",
    "SQLITE_READONLY": "Make the file and its folder writable, or choose another with --db.",
    "SQLITE_CANTOPEN": "Check that its folder exists and is writable, or choose another with --db.",
    "SQLITE_NOTADB": "It was left as it is. Choose another file with --db.",
    "SQLITE_CORRUPT": "It was left as it is. Restore a copy, or try `sqlite3 FILE .recover`.",
}


class Database:
    """Without `create`, a file that is missing or empty reads as an empty database.

    An older schema is upgraded in place, or in memory if the file cannot be written.
    """

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        if create and (fault := lock_fault(path.parent)):
            raise StoreError(
                f"{path.parent}: its locks do not work ({fault}), as on some network disks, so a "
                "database there could be damaged. Name one on a local disk with --db or COGITO_DB."
            )
        blank = not create and not (path.exists() and path.stat().st_size)
        address = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
        self._engine = _engine(MEMORY if blank else address)
        with self.session(write=create or blank) as session:
            version = self._prepare(session.connection(), create or blank)
        if version < SCHEMA_VERSION:
            if not (create or all(os.access(place, os.W_OK) for place in (path, path.parent))):
                self._engine = _engine(MEMORY, copy_of=address)
            with self.session(write=True) as session:
                upgrade(session)

    @contextmanager
    def session(self, write: bool = False) -> Iterator[Session]:
        """One transaction, committed if the block ends well."""
        try:
            with Session(self._engine.execution_options(write=write)) as session, session.begin():
                yield session
        except DBAPIError as error:
            code = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
            raise StoreError(f"{self.path}: {error.orig}. {MENDS.get(code, '')}".strip()) from None
        except UnicodeEncodeError as error:  # in a name that was typed
            raise InputError(f"{self.path}: no such exam: {error.object!a} is not UTF-8.") from None
        except ValueError as error:  # as pydantic's and json's are
            cause = f"a row is damaged ({str(error).splitlines()[0]:.100})"
            raise StoreError(f"{self.path}: {cause}. {MENDS['SQLITE_CORRUPT']}") from None

    def _prepare(self, connection: Connection, create: bool) -> int:
        """The schema's version."""

        def ask(sql: str) -> int:
            return connection.exec_driver_sql(sql).scalar_one()

        if create and not ask("SELECT count(*) FROM sqlite_master"):
            SQLModel.metadata.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.exec_driver_sql(f"PRAGMA user_version = {SCHEMA_VERSION}")
        if ask("PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(f"{self.path}: not a cogito database. {MENDS['SQLITE_NOTADB']}")
        if (version := ask("PRAGMA user_version")) > SCHEMA_VERSION:
            raise StoreError(
                f"{self.path}: written by a newer cogito (schema {version}; this one reads "
                f"{SCHEMA_VERSION}). Upgrade cogito, or choose another file with --db."
            )
        return version


def _engine(address: str, copy_of: str | None = None) -> Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(address, timeout=LOCK_SECONDS, isolation_level=None, uri=True)
        if copy_of:
            with closing(sqlite3.connect(copy_of, timeout=LOCK_SECONDS, uri=True)) as source:
                source.backup(connection)
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    pool = StaticPool if address == MEMORY else NullPool
    engine = create_engine("sqlite://", creator=connect, poolclass=pool)
    event.listen(engine, "begin", _begin)
    return engine


def _begin(connection: Connection) -> None:
    # A writer takes the lock at once. One that upgraded a read lock could fail without waiting.
    writing = connection.get_execution_options().get("write")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


NAME = "runs.db"


class StoreError(InfrastructureError):
    """The database or the weights could not be read or written."""


def find_database(given: Path | str | None = None) -> Path:
    """`given`, else COGITO_DB, else the nearest at or above this folder, else a new one here."""
    if named := given or os.environ.get("COGITO_DB"):
        return Path(named).expanduser().absolute()
    here = Path.cwd()
    return next((p / NAME for p in (here, *here.parents) if (p / NAME).is_file()), here / NAME)

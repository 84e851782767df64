"""Test that a folder's locks work. SQLite depends on them, and a network disk may have none."""

import fcntl
import tempfile
import threading
from functools import cache
from pathlib import Path

PATIENCE_SECONDS = 5.0


@cache
def lock_fault(folder: Path) -> str | None:
    found: list[str | None] = []
    thread = threading.Thread(target=lambda: found.append(_try_locks(folder)), daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    return found[0] if found else f"no answer in {PATIENCE_SECONDS:g} s"


def _try_locks(folder: Path) -> str | None:
    """SQLite takes the first kind, and a loop the second."""
    try:
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    except OSError:
        return None  # which opening the database reports
    with file:
        try:
            for lock in (fcntl.lockf, fcntl.flock):
                lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock(file, fcntl.LOCK_UN)
        except OSError as error:
            return error.strerror
    return None

"""Where the database is."""

import os
from pathlib import Path

from cogito.specs.base import Breakdown

NAME = "runs.db"


class StoreError(Breakdown):
    """The database or the weights could not be read or written."""


def find_database(given: Path | str | None = None) -> Path:
    """`given`, else COGITO_DB, else the nearest at or above this folder, else a new one here."""
    if named := given or os.environ.get("COGITO_DB"):
        return Path(named).expanduser().absolute()
    here = Path.cwd()
    return next((p / NAME for p in (here, *here.parents) if (p / NAME).is_file()), here / NAME)

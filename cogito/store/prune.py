"""Remove old weights. Every result stays, and weights that are needed again are trained again."""

from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import func
from sqlmodel import col, or_, select

from cogito.config.files import PARTIAL
from cogito.specs.base import Spec
from cogito.store import weights
from cogito.store.database import StoreError
from cogito.store.runs import Runs, now
from cogito.store.tables import ExamRow, ResultRow, TrialRow

# A younger checkpoint or half-written file may belong to a trial that is running.
ABANDONED = timedelta(hours=1)


class Pruned(Spec):
    files: int
    bytes: int
    kept: int  # weights of this database
    dry_run: bool


def prune(runs: Runs, before: datetime, dry_run: bool) -> Pruned:
    """Weights are kept for a later exam, and for an unfinished one.

    Databases in one folder share `runs/`, so weights that this one does not know are left alone.
    """
    digests = select(func.json_extract(TrialRow.body, "$.weights"))
    live = or_(col(ExamRow.created) >= before, col(ExamRow.verdict).is_(None))
    used = select(ResultRow.trial).join(ExamRow).where(live)
    recent = or_(col(TrialRow.created) >= before, col(TrialRow.id).in_(used))
    with runs.database.session() as session:
        known, kept = (
            set(session.exec(query)) - {None} for query in (digests, digests.where(recent))
        )
    folder, stale = runs.weights.folder, min(before, now() - ABANDONED).timestamp()
    sizes: dict[Path, int] = {}
    try:
        there = {path.stem: path for path in folder.glob("*.safetensors") if path.stem in known}
        leftovers = (*folder.glob(f"*{weights.SUFFIX}"), *folder.glob(f"*{PARTIAL}"))
        old = [path for digest, path in there.items() if digest not in kept]
        for path in (*old, *leftovers):
            try:
                if path in leftovers and path.stat().st_mtime >= stale:
                    continue
                sizes[path] = path.stat().st_size
                if not dry_run:
                    path.unlink()
            except FileNotFoundError:  # another process has just removed it
                continue
    except OSError as error:
        raise StoreError(f"{error.filename}: cannot remove it: {error.strerror}.") from None
    return Pruned(
        files=len(sizes), bytes=sum(sizes.values()), kept=len(there) - len(old), dry_run=dry_run
    )

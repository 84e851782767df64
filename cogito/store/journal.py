"""Save and find loops and their experiments, and hold the lock that one loop runs under."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlmodel import col, select

from cogito.specs.base import InputError
from cogito.specs.loop import Experiment, Loop, Proposal
from cogito.specs.variation import as_yaml, difference
from cogito.specs.whole import write_texts
from cogito.store.place import StoreError
from cogito.store.runs import Runs, now
from cogito.store.tables import ExperimentRow, LoopRow


class Duplicate(InputError):
    def __init__(self, number: int) -> None:
        super().__init__(f"it is the same design as experiment {number}. Change something else.")


class Busy(InputError):
    """Another process holds the lock."""


def _row(experiment: Experiment) -> ExperimentRow:
    return ExperimentRow(
        loop=experiment.loop,
        number=experiment.number,
        design_fingerprint=experiment.design.fingerprint,
        outcome=experiment.outcome,
        body=experiment.model_dump_json(),
    )


class Journal:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.folder = runs, runs.weights.folder
        self._lock = self.folder / f"{runs.path.name}.lock"

    @contextmanager
    def held(self, patience: float = 1) -> Iterator[None]:
        """The system frees the lock when its process ends, however that happens."""
        try:
            self.folder.mkdir(exist_ok=True)
            lock = FileLock(self._lock).acquire(patience)
        except Timeout:
            raise Busy(
                f"{self.runs.path}: a loop is running on it. `cogito status` shows it. "
                "For a second one, choose another file with --db."
            ) from None
        except OSError as error:
            raise StoreError(f"{self._lock}: {error.strerror}. Use another --db.") from None
        with lock:
            yield

    @property
    def busy(self) -> bool:
        try:
            if self._lock.exists():
                with self.held(0):
                    pass
        except Busy:
            return True
        except StoreError:  # a folder that cannot be written holds no loop of this user's
            pass
        return False

    def loops(self) -> list[Loop]:
        """The one that ran last comes first."""
        query = select(LoopRow.body).order_by(col(LoopRow.updated).desc())
        with self.runs.database.session() as session:
            return [Loop.model_validate_json(body) for body in session.exec(query)]

    def save_loop(self, loop: Loop) -> None:
        loop = loop.model_copy(update={"updated": now()})
        with self.runs.database.session(write=True) as session:
            session.merge(LoopRow(id=loop.id, updated=loop.updated, body=loop.model_dump_json()))

    def experiments(self, loop: Loop, after: int = 0) -> list[Experiment]:
        query = select(ExperimentRow.body).order_by(col(ExperimentRow.number))
        query = query.where(ExperimentRow.loop == loop.id, ExperimentRow.number > after)
        with self.runs.database.session() as session:
            return [Experiment.model_validate_json(body) for body in session.exec(query)]

    def add(self, loop: Loop, proposal: Proposal) -> Experiment:
        """Number it and store it, unless this loop has the same design under any name."""
        query = select(ExperimentRow.design_fingerprint, ExperimentRow.number)
        with self.runs.database.session(write=True) as session:
            known = dict(session.exec(query.where(ExperimentRow.loop == loop.id)).all())
            if twin := known.get(proposal.design.fingerprint):
                raise Duplicate(twin)
            number, design, change = len(known) + 1, proposal.design, {}
            if proposal.parent and (row := session.get(ExperimentRow, (loop.id, proposal.parent))):
                change = difference(Experiment.model_validate_json(row.body).design, design)
            fields = {"gate": loop.gate}
            if not proposal.named:
                fields |= {"name": f"{loop.start.name[:90]}-{number}", "description": ""}
            experiment = Experiment(
                **dict(proposal) | {"design": design.model_copy(update=fields)},
                loop=loop.id,
                number=number,
                created=now(),
                change=change,
            )
            session.add(_row(experiment))
        return experiment

    def save(self, experiment: Experiment) -> None:
        with self.runs.database.session(write=True) as session:
            session.merge(_row(experiment))

    def design_file(self, experiment: Experiment) -> Path:
        return self.folder / "designs" / experiment.loop / f"{experiment.number}.yaml"

    def write_design(self, experiment: Experiment) -> Path:
        """A file that `cogito exam` takes, with a copy of its Python if that stands alone."""
        path, design = self.design_file(experiment), experiment.design
        code, beside = design.mixer or design.student, path.with_name(f"design_{path.stem}.py")
        alone = code.source is not None and not code.imported
        texts = {path: as_yaml(design, beside.name if alone else None)}
        write_texts(texts | ({beside: code.source or ""} if alone else {}))
        return path

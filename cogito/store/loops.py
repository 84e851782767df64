"""Save and find loops and their experiments, and hold the lock that one loop runs under."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlmodel import Session, col, func, select

from cogito.config.edits import diff
from cogito.config.files import write_texts
from cogito.config.overrides import as_yaml, difference
from cogito.config.snapshot import as_files
from cogito.specs.base import InputError
from cogito.specs.loop import Experiment, Loop, Proposal
from cogito.specs.results import ACCIDENTS
from cogito.store.database import StoreError
from cogito.store.rows import body_of, text_finder
from cogito.store.runs import Runs, now
from cogito.store.tables import ExperimentRow, LoopRow


class Duplicate(InputError):
    def __init__(self, number: int) -> None:
        super().__init__(f"it is the same design as experiment {number}. Change something else.")


class Busy(InputError):
    """Another process holds the lock."""


def _row(session: Session, experiment: Experiment) -> ExperimentRow:
    return ExperimentRow(
        loop=experiment.loop,
        number=experiment.number,
        design_fingerprint=experiment.design.fingerprint,
        outcome=experiment.outcome,
        body=body_of(session, experiment),
    )


class LoopStore:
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
            texts = text_finder(session)
            found = [Loop.model_validate_json(body, context=texts) for body in session.exec(query)]
        return list(map(self._relocated, found))

    def _relocated(self, loop: Loop) -> Loop:
        """Files that lay within the database's folder are looked for where that is now."""

        def moved(text: str) -> str:
            if not (loop.folder and Path(text).is_relative_to(loop.folder)):
                return text
            path = self.runs.path.resolve().parent / Path(text).relative_to(loop.folder)
            return str(path) if path.exists() else text

        start = loop.start.evolve(path=moved(loop.start.path))
        return loop.evolve(gate=moved(loop.gate), start=start)

    def save_loop(self, loop: Loop) -> None:
        loop = loop.evolve(updated=now(), folder=str(self.runs.path.resolve().parent))
        with self.runs.database.session(write=True) as session:
            session.merge(LoopRow(id=loop.id, updated=loop.updated, body=body_of(session, loop)))

    def experiments(self, loop: Loop, after: int = 0, most: int | None = None) -> list[Experiment]:
        query = select(ExperimentRow.body).order_by(col(ExperimentRow.number))
        query = query.where(ExperimentRow.loop == loop.id, ExperimentRow.number > after).limit(most)
        with self.runs.database.session() as session:
            texts = text_finder(session)
            return [
                Experiment.model_validate_json(body, context=texts) for body in session.exec(query)
            ]

    def add(self, loop: Loop, proposal: Proposal) -> Experiment:
        """Number it and store it, unless this loop has the same design under any name.

        A design that ended in an accident may come again.
        """
        design, wanted, change, lines = proposal.design, proposal.design.fingerprint, {}, ""
        with self.runs.database.session(write=True) as session:
            own = select(ExperimentRow.number, ExperimentRow.outcome).filter_by(loop=loop.id)
            for number, outcome in session.exec(own.filter_by(design_fingerprint=wanted)):
                if not (proposal.parent and outcome in ACCIDENTS):
                    raise Duplicate(number)
            number = 1 + session.exec(select(func.count()).select_from(own.subquery())).one()
            if proposal.parent and (row := session.get(ExperimentRow, (loop.id, proposal.parent))):
                parent = Experiment.model_validate_json(row.body, context=text_finder(session))
                change, lines = difference(parent.design, design), diff(parent.design, design)
            fields = {"gate": loop.gate}
            if not proposal.named:
                fields |= {"name": f"{loop.start.name[:90]}-{number}", "description": ""}
            experiment = Experiment(
                **dict(proposal) | {"design": design.evolve(**fields)},
                loop=loop.id,
                number=number,
                created=now(),
                change=change,
                diff=lines,
            )
            session.add(_row(session, experiment))
        return experiment

    def save(self, experiment: Experiment) -> None:
        with self.runs.database.session(write=True) as session:
            session.merge(_row(session, experiment))

    def design_file(self, experiment: Experiment) -> Path:
        return self.folder / "designs" / experiment.loop / f"{experiment.number}.yaml"

    def write_design(self, loop: Loop, experiment: Experiment) -> Path:
        """A file that `cogito exam` takes, with a copy of its snapshot in a folder beside it."""
        path, texts, pointers = self.design_file(experiment), dict[Path, str](), dict[str, str]()
        design = experiment.design.evolve(gate=loop.gate)
        for kind, code in design.own_code.items():
            main, files = as_files(code, f"design_{path.stem}.py")
            texts |= {path.with_suffix("") / kind / name: text for name, text in files.items()}
            pointers |= {} if code.unsaved else {kind: f"{path.stem}/{kind}/{main}"}
        write_texts(texts | {path: as_yaml(design, pointers)})
        return path

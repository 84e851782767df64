"""The exams behind the manual. They are read from the package, and enter no user's database."""

from cogito.config.catalog import shipped_folder
from cogito.specs.base import InputError
from cogito.specs.exam import PUBLISHED, Exam
from cogito.store.export import read_lines

FILE = shipped_folder("docs") / "runs.jsonl.gz"


def published_exams() -> list[Exam]:
    """Oldest first. Each id starts with `published:`."""
    exams = sorted((line.exam for line in read_lines(FILE)), key=lambda exam: exam.created)
    return [exam.evolve(id=PUBLISHED + exam.id, imported=True) for exam in exams]


def published_exam(name: str, gate: str | None = None) -> Exam:
    """By the start of its id, or by its design. `gate` is the fingerprint of one to prefer."""
    exams = published_exams()
    named = [x for x in exams if PUBLISHED + x.request.design.name == name]
    if not (found := named or [x for x in exams if x.id.startswith(name)]):
        raise InputError(f"there is no exam {name!r}. `cogito board --published` lists them.")
    if not named and len(found) > 1:
        raise InputError(f"several exams have ids that start {name!r}. Give more of it.")

    def rank(exam: Exam) -> tuple[bool, ...]:
        request = exam.request
        own_gate = request.gate.name == request.design.gate
        usual = "--set" not in request.command and not request.provisional
        return request.gate.fingerprint == gate, usual, own_gate, request.whole

    return max(reversed(found), key=rank)

"""A design: a student and its options."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from cogito.specs.base import InputError, Name, Prose, Spec, fingerprint
from cogito.specs.catalog import anchored, locate
from cogito.specs.code import Code
from cogito.specs.document import Document
from cogito.specs.notebook import NotebookOptions

STUDENTS = {
    "notebook": "cogito.students.notebook:NotebookStudent",
    "full-attention": "cogito.students.attention:FullAttention",
    "no-memory": "cogito.students.attention:NoMemory",
}
HOSTS = {
    "mixer": Code(module="cogito.students.mixer", name="MixerStudent"),
    "hf": Code(module="cogito.students.hf", name="HfStudent"),
}


class NoOptions(Spec):
    pass


class DesignFile(Spec):
    name: Name
    description: Prose = ""
    gate: str = "quick"
    student: str | None = None
    mixer: str | None = None
    hf: str | None = None
    positions: bool = False
    options: dict[str, JsonValue] | None = None
    step_scale: float = Field(default=1, gt=0, le=100)


class Design(Spec):
    """A design with its defaults filled in and its code found."""

    name: Name
    description: Prose
    path: str
    gate: str
    student: Code
    mixer: Code | None = None
    hf: str | None = None
    positions: bool = False
    options: dict[str, Any]
    step_scale: float

    @property
    def fingerprint(self) -> str:
        """What is built. The name is left out, so a renamed copy is the same design."""
        mixer = self.mixer and self.mixer.identity
        built = (self.student.identity, mixer, self.hf, self.positions, self.options)
        return fingerprint(built, self.step_scale)

    @property
    def version(self) -> str:
        """Of the code that builds it."""
        library = metadata.version("transformers") if self.hf else None
        return fingerprint(self.student.version, self.mixer and self.mixer.version, library)


def load_design(text: str, overrides: Sequence[str] = ()) -> Design:
    """Defaults, then the YAML, then `KEY=VALUE` overrides."""
    path = locate("design", text)
    document = Document.read(path)
    for override in overrides:
        _override(document, override)
    file = document.build(DesignFile, document.data)
    kinds = [kind for kind in ("student", "mixer", "hf") if getattr(file, kind) is not None]
    if len(kinds) != 1:
        raise document.fault(tuple(kinds[1:2]), "give exactly one of student, mixer and hf.")
    if file.positions and not file.mixer:
        raise document.fault(("positions",), "this is only for a mixer. Remove it.")
    try:
        student = HOSTS.get(kinds[0]) or Code.find(
            "student", file.student or "", STUDENTS, path.parent
        )
        mixer = None if file.mixer is None else Code.find("mixer", file.mixer, {}, path.parent)
    except InputError as error:
        raise document.fault((kinds[0],), str(error)) from None
    options: dict[str, Any] = file.options or {}
    if file.student in STUDENTS:
        model = NotebookOptions if file.student == "notebook" else NoOptions
        options = document.build(model, options, at=("options",)).model_dump()
    return Design(
        **file.model_dump(include={"name", "description", "hf", "positions", "step_scale"}),
        path=str(path),
        gate=_default_gate(document, file.gate, path.parent),
        student=student,
        mixer=mixer,
        options=options,
    )


def _default_gate(document: Document, text: str, folder: Path) -> str:
    try:
        return anchored("gate", text, folder)
    except InputError as error:
        raise document.fault(("gate",), str(error)) from None


def _override(document: Document, override: str) -> None:
    place = f"--set {override}"
    name, equals, value = override.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{place}: write it as KEY=VALUE, such as writer.tokens_per_note=16.")
    key = tuple(name.strip().split("."))
    if key[0] not in DesignFile.model_fields:
        key = ("options", *key)
    document.set(key, Document.parse(value, place).data, place)

"""A design: a student and its options."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, JsonValue

from cogito.specs import chained, hub, notebook, reasoner
from cogito.specs.base import InputError, Name, Prose, Spec, fingerprint, omitted
from cogito.specs.catalog import anchored, locate, shipped
from cogito.specs.code import Code
from cogito.specs.document import Document
from cogito.specs.registry import REGISTRY
from cogito.specs.snapshot import find_code, with_traced_imports

# For each dotted option, the values that the loop may try.
Search = Mapping[str, Sequence[Any]]


class NoOptions(Spec):
    pass


class Tunable(NamedTuple):
    options: type[Spec] = NoOptions
    search: Search | None = None


STUDENTS = dict.fromkeys(REGISTRY["student"], Tunable()) | {
    "notebook": Tunable(notebook.NotebookOptions, notebook.SEARCH),
    "ict": Tunable(chained.IctOptions, chained.SEARCH),
    "written-state": Tunable(chained.WrittenStateOptions),
    "reasoner": Tunable(reasoner.ReasonerOptions, reasoner.SEARCH),
    "guided-attention": Tunable(notebook.GuidedOptions),
}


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
    search: dict[str, Annotated[list[JsonValue], Field(min_length=1, max_length=100)]] | None = None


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
    search: dict[str, list[Any]] | None = omitted(None)

    @property
    def fingerprint(self) -> str:
        """What is built. The name is left out, so a renamed copy is the same design."""
        mixer = self.mixer and self.mixer.identity
        built = (self.student.identity, mixer, self.hf, self.positions, self.options)
        return fingerprint(built, self.step_scale)

    @property
    def shipped_student(self) -> str | None:
        shipped = self.student.kind == "student" and not self.student.main
        return self.student.name if shipped else None

    @property
    def codes(self) -> list[Code]:
        return [self.student, *filter(None, [self.mixer])]

    @property
    def takes_backbone(self) -> bool:
        return self.shipped_student == "reasoner"

    @property
    def backbone(self) -> str | None:
        """The pretrained model that it adapts."""
        return self.options["backbone"] if self.takes_backbone else None


def load_design(text: str, overrides: Sequence[str] = ()) -> Design:
    """Defaults, then the YAML, then `KEY=VALUE` overrides."""
    path = locate("design", text)
    document = Document.read(path)
    for override in overrides:
        apply_override(document, override)
    return resolve(document, document.build(DesignFile, document.data), path)


def resolve(document: Document, file: DesignFile, path: Path, may_run: bool = True) -> Design:
    """Take the snapshot and check the options. Other files are named relative to `path`."""
    kinds = [kind for kind in ("student", "mixer", "hf") if getattr(file, kind) is not None]
    if len(kinds) != 1:
        raise document.fault(tuple(kinds[1:2]), "give exactly one of student, mixer and hf.")
    if file.positions and not file.mixer:
        raise document.fault(("positions",), "this is only for a mixer. Remove it.")
    try:
        student = Code(kind="host", name=kinds[0])
        if file.student is not None:
            student = find_code("student", file.student, path.parent)
        mixer = None if file.mixer is None else find_code("mixer", file.mixer, path.parent)
    except InputError as error:
        raise document.fault((kinds[0],), str(error)) from None
    options: dict[str, Any] = file.options or {}
    if file.student in STUDENTS:
        model = STUDENTS[file.student].options
        options = document.build(model, options, at=("options",)).model_dump()
    if file.student == "reasoner" and options["backbone"]:
        options["backbone"] = hub.anchored(options["backbone"], path.parent)
    design = Design(
        **file.model_dump(include={"name", "description", "hf", "positions", "step_scale"}),
        path=path.stem if path == shipped("design").get(path.stem) else str(path.absolute()),
        gate=_default_gate(document, file.gate, path.parent),
        student=student,
        mixer=mixer,
        options=options,
        search=file.search,
    )
    field = "mixer" if mixer else "student"
    traced = {field: with_traced_imports(mixer or student, design)} if may_run else {}
    return design.model_copy(update=traced)


def _default_gate(document: Document, text: str, folder: Path) -> str:
    try:
        return anchored("gate", text, folder)
    except InputError as error:
        raise document.fault(("gate",), str(error)) from None


def apply_override(document: Document, override: str) -> None:
    place = f"--set {override}"
    name, equals, value = override.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{place}: write it as KEY=VALUE, such as writer.tokens_per_note=16.")
    key = tuple(name.strip().split("."))
    if key[0] not in DesignFile.model_fields:
        key = ("options", *key)
    document.set(key, Document.parse(value, place).data, place)

"""Read a design: its defaults, then its YAML, then overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogito.config import hub
from cogito.config.catalog import anchored, locate, shipped
from cogito.config.registry import STUDENTS
from cogito.config.snapshot import find_code, find_hybrid, with_traced_imports
from cogito.config.yaml_loader import Document
from cogito.specs.base import InputError
from cogito.specs.code import Code
from cogito.specs.design import Design, DesignFile
from cogito.specs.notebook import OWN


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
        mixer = find_hybrid(file.mixer, path.parent) if isinstance(file.mixer, list) else None
        if isinstance(file.mixer, str):
            mixer = find_code("mixer", file.mixer, path.parent)
    except InputError as error:
        raise document.fault((kinds[0],), str(error)) from None
    options: dict[str, Any] = file.options or {}
    parts = {}
    for role in ("writer", "read") if file.student == "notebook" else ():
        if isinstance(part := options.get(role), dict) and ":" in str(part.get("kind")):
            try:
                parts[role] = find_code(role, part["kind"], path.parent)
            except InputError as error:
                raise document.fault(("options", role, "kind"), str(error)) from None
            options = options | {role: part | {"kind": OWN}}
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
        inner_sizes=file.hf is not None,
        options=options,
        search=file.search,
        parts=parts,
    )
    own = {kind: with_traced_imports(x, design) for kind, x in design.own_code.items() if may_run}
    traced = {"parts": {role: own.pop(role, code) for role, code in parts.items()}}
    return design.evolve(**traced | own)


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

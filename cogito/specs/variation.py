"""Designs as flat options: change some, list the changes, and write the result as YAML."""

import copy
import json
from collections.abc import Mapping
from typing import Any

import yaml

from cogito.specs.design import STUDENTS, Design, DesignFile, Search
from cogito.specs.document import Document

Changes = dict[str, Any]  # by dotted option, or `step_scale`

STEP_SCALES = [0.5, 1, 2]
CODE = "student"  # the one change that stands for other code, whatever its options


def own_code(design: Design) -> str | None:
    """The identity of the user's Python that the design runs, if it runs any."""
    code = design.mixer or design.student
    return None if code.source is None else code.identity


def family(design: Design) -> tuple[object, ...]:
    """Designs of one family differ only in their options."""
    return design.shipped_student, own_code(design), design.hf, design.positions


def flat(design: Design) -> Changes:
    def leaves(node: Mapping[str, Any], prefix: str) -> Changes:
        found: Changes = {}
        for key, value in node.items():
            nested = isinstance(value, dict)
            found |= leaves(value, f"{prefix}{key}.") if nested else {prefix + key: value}
        return found

    return leaves(design.options, "") | {"step_scale": design.step_scale}


def search_space(design: Design) -> Search:
    """The design's own `search`, else its shipped student's. Some keys suit only some kinds."""
    name = design.shipped_student
    shipped = STUDENTS[name].search if name else None
    return design.search or dict(shipped or {}) | {"step_scale": STEP_SCALES}


def vary(design: Design, changes: Changes) -> Design:
    """A part that changes its kind keeps the options that both kinds have."""
    document, name = Document("the change", copy.deepcopy(design.options)), design.shipped_student

    def checked() -> dict[str, Any]:
        if name is None:
            return document.data
        return document.build(STUDENTS[name].options, document.data).model_dump()

    changes = {key.removeprefix("options."): value for key, value in changes.items()}
    scale = {"name": design.name, "step_scale": changes.pop("step_scale", design.step_scale)}
    for key, value in sorted(changes.items(), key=lambda item: not item[0].endswith(".kind")):
        part, _, last = key.rpartition(".")
        before = document.data.get(part)
        if name and last == "kind" and isinstance(before, dict):
            document.data[part] = {"kind": value}
            after = checked()[part]
            document.data[part] = {k: before.get(k, v) for k, v in after.items()} | {"kind": value}
        else:
            document.set(tuple(key.split(".")), value, document.source)
    step_scale = document.build(DesignFile, scale).step_scale
    return design.model_copy(update={"options": checked(), "step_scale": step_scale})


def difference(parent: Design, child: Design) -> Changes:
    if family(parent) != family(child):
        return {CODE: child.shipped_student or child.hf or (child.mixer or child.student).name}
    before, after = flat(parent), flat(child)
    kinds = {k: v for k, v in after.items() if k.endswith(".kind") and before.get(k) != v}
    between = flat(vary(parent, kinds))
    dropped = dict.fromkeys(between.keys() - after.keys())
    return kinds | {k: v for k, v in after.items() if k not in between or between[k] != v} | dropped


def described(changes: Changes) -> str:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")

    return ", ".join(f"{key}={text(value)}" for key, value in changes.items())


def as_yaml(design: Design, module: str | None = None) -> str:
    """`module` is where the design's own Python is, if not where it was found."""
    code = design.mixer or design.student
    pointer = f"{module or code.module}:{code.name}"
    kind = "hf" if design.hf else "mixer" if design.mixer else "student"
    fields = {"name": design.name, "description": design.description, "gate": design.gate}
    fields |= {kind: design.hf or design.shipped_student or pointer}
    rest = design.model_dump(include={"positions", "options", "step_scale", "search"})
    given = {key: value for key, value in (fields | rest).items() if value}
    return yaml.safe_dump(given, sort_keys=False, allow_unicode=True)

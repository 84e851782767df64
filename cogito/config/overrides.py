"""Designs as flat options: change some, list the changes, and write the result as YAML."""

import copy
import difflib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import yaml
from pydantic import create_model

from cogito.config.edits import file_name
from cogito.config.registry import JOINED, MIXER_SEARCH, MIXERS, STUDENTS, Search
from cogito.config.yaml_loader import Document
from cogito.specs.base import InputError, Spec, unknown
from cogito.specs.code import Code
from cogito.specs.design import Design, DesignFile
from cogito.specs.notebook import OWN

Changes = dict[str, Any]  # by dotted option, or `step_scale`

STEP_SCALES = [0.5, 1, 2]
MIXER = "mixer"  # which is an option of a design whose mixers are all shipped
CODE = "student"  # the one change that stands for other code, whatever its options


def own_code(design: Design) -> str | None:
    """The identity of the user's Python that the design runs, if it runs any."""
    return " ".join(code.identity for code in design.own_code.values()) or None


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

    # An option at a default that fingerprints leave out is still an option.
    fields = STUDENTS[name].options.model_fields if (name := design.shipped_student) else {}
    unset = {k: x.default for k, x in fields.items() if x.exclude_if and k not in design.options}
    unset |= {MIXER: design.shipped_mixer} if design.shipped_mixer else {}
    return leaves(design.options | unset, "") | {"step_scale": design.step_scale}


def search_space(design: Design) -> Search:
    """The design's own `search`, else its shipped student's. Some keys suit only some kinds."""
    name = design.shipped_student
    shipped = STUDENTS[name].search if name else MIXER_SEARCH if design.shipped_mixer else None
    return design.search or dict(shipped or {}) | {"step_scale": STEP_SCALES}


def _with_kind(design: Design, part: str, kind: Any) -> dict[str, Any]:
    """A part of another kind, which keeps the options that both kinds have.

    Only the part is checked, since it may need other changes to suit the rest.
    """
    options, before = STUDENTS[design.student.name].options, design.options[part]
    field = options.model_fields[part]
    fields: dict[str, Any] = {part: (field.annotation, field)}
    alone = create_model("Part", __base__=Spec, **fields)
    after = Document("the change").build(alone, {part: {"kind": kind}}).model_dump()[part]
    return {key: before.get(key, value) for key, value in after.items()} | {"kind": kind}


def _changed(design: Design, changes: Changes) -> Document:
    document = Document("the change", copy.deepcopy(design.options))
    for key, value in sorted(changes.items(), key=lambda item: not item[0].endswith(".kind")):
        part, _, last = key.rpartition(".")
        if design.shipped_student and last == "kind" and isinstance(design.options.get(part), dict):
            document.data[part] = _with_kind(design, part, value)
        else:
            document.set(tuple(key.split(".")), value, document.source)
    return document


def vary(design: Design, changes: Changes) -> Design:
    changes = {key.removeprefix("options."): value for key, value in changes.items()}
    scale = {"name": design.name, "step_scale": changes.pop("step_scale", design.step_scale)}
    if design.shipped_mixer and (named := changes.pop(MIXER, None)):
        names = named if isinstance(named, list) else str(named).split(JOINED)
        if strange := [name for name in map(str, names) if name not in MIXERS]:
            raise InputError(f"the change: {MIXER}: {unknown('mixer', strange[0], MIXERS)}")
        design = design.evolve(mixer=Code(kind=MIXER, name=JOINED.join(names)))
    document = _changed(design, changes)
    options = document.data
    if name := design.shipped_student:
        options = document.build(STUDENTS[name].options, options).model_dump()
    step_scale = document.build(DesignFile, scale).step_scale
    parts = {role: code for role, code in design.parts.items() if options[role]["kind"] == OWN}
    return design.evolve(options=options, step_scale=step_scale, parts=parts)


def difference(parent: Design, child: Design) -> Changes:
    """Options by their dotted names, and edits to the user's Python by their files."""
    old, new = ((x.mixer or x.student) for x in (parent, child))
    same = (old.kind, old.name, not old.main, parent.hf) == (
        new.kind,
        new.name,
        not new.main,
        child.hf,
    )
    if not (same or (parent.shipped_mixer and child.shipped_mixer)):
        return {CODE: child.hf or new.name}
    before, after = flat(parent), flat(child)
    kinds = {k: v for k, v in after.items() if k.endswith(".kind") and before.get(k) != v}
    if parent.shipped_student:
        before = flat(parent.evolve(options=_changed(parent, kinds).data))
    changed = {k: v for k, v in after.items() if k not in before or before[k] != v}
    changed |= {"positions": child.positions} if parent.positions != child.positions else {}
    for role, code in child.own_code.items():
        if (was := parent.own_code.get(role)) and was.name == code.name:
            changed |= _edits(was, code)
        else:
            kinds[f"{role}.kind"] = code.name
    return kinds | changed | dict.fromkeys(sorted(before.keys() - after.keys()))


def _edits(old: Code, new: Code) -> Changes:
    """For each file that differs, its first new line, or else its first lost one."""
    edits = {}
    for name, source in (old.sources | new.sources).items():
        a, b = (x.sources[name].text.split("\n") if name in x.sources else [] for x in (old, new))
        lines = list(difflib.unified_diff(a, b, n=0))[2:]
        if lines := sorted((x for x in lines if x[0] in "+-"), key=lambda x: x[0]):
            shown = next((x for x in lines if x[1:].strip()), lines[0])
            more = sum(x[0] == shown[0] for x in lines) - 1
            text = "".join(filter(str.isprintable, shown[1:].strip()))[:60]
            file = file_name(source)
            edits[file] = "no " * (shown[0] == "-") + f"`{text}`" + f" and {more} more" * bool(more)
    return edits


def variant_names(designs: Iterable[Design]) -> dict[tuple[str, str], str]:
    """By name and fingerprint: the name, and what sets it apart from others of that name."""
    groups: defaultdict[str, dict[str, Changes]] = defaultdict(dict)
    for design in designs:
        code = (own_code(design) or "")[:6] or design.hf or design.shipped_student
        built = {"code": code, "positions": design.positions}
        groups[design.name][design.fingerprint] = flat(design) | built
    names = {}
    for name, group in groups.items():
        values = defaultdict(set)
        for key, value in (item for options in group.values() for item in options.items()):
            values[key].add(repr(value))
        counts = Counter(key for options in group.values() for key in options)
        # An option that only some have is explained by their kinds, if those differ.
        by_kind = any(key.endswith(".kind") and len(seen) > 1 for key, seen in values.items())
        keys = {
            k for k, n in counts.items() if len(values[k]) > 1 or (n < len(group) and not by_kind)
        }
        for fingerprint, own in group.items():
            apart = described({key: value for key, value in own.items() if key in keys})
            names[name, fingerprint] = f"{name} {apart}".strip()
    return names


def described(changes: Changes) -> str:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")

    return ", ".join(f"{key}={text(value)}" for key, value in changes.items())


def as_yaml(design: Design, files: Mapping[str, str] = {}) -> str:
    """`files` says by kind where the design's own Python is, if not where it was found."""
    own = {k: f"{files.get(k, x.main.path)}:{x.name}" for k, x in design.own_code.items() if x.main}
    kind = "hf" if design.hf else "mixer" if design.mixer else "student"
    fields: dict[str, Any] = {
        "name": design.name,
        "description": design.description,
        "gate": design.gate,
    }
    mixers = (design.shipped_mixer or "").split(JOINED)
    named = design.hf or design.shipped_student or (mixers if len(mixers) > 1 else mixers[0])
    fields |= {kind: named or own[kind]}
    rest = design.model_dump(include={"positions", "options", "step_scale", "search"})
    for role in design.parts:
        rest["options"][role]["kind"] = own[role]
    given = {key: value for key, value in (fields | rest).items() if value}
    return yaml.safe_dump(given, sort_keys=False, allow_unicode=True)

"""Commands that list the shipped designs and gates, or write a design to start from."""

import re
from enum import StrEnum
from importlib import resources
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cogito.cli import options
from cogito.cli.options import emit


def designs(json: options.Json = False) -> None:
    """List the shipped designs."""
    from cogito.config.catalog import shipped
    from cogito.config.load_design import load_design
    from cogito.report.console import table

    grid, document = table("design", "gate", "what it is"), []
    for name in shipped("design"):
        design = load_design(name)
        grid.add_row(name, design.gate, design.description)
        fields = design.model_dump(exclude={"student", "mixer"})
        document.append(fields | {"fingerprint": design.fingerprint})
    grid.columns[0].no_wrap = True
    emit(document, json, grid)


def gates(json: options.Json = False) -> None:
    """List the shipped gates and their levels."""
    from cogito.config.catalog import shipped
    from cogito.report.console import table
    from cogito.specs.base import length_label
    from cogito.tasks.load_gate import load_gate

    grids, document = [], []
    for name, path in shipped("gate").items():
        gate = load_gate(name)
        title = f"{name}: {gate.description}"
        grids.append(table("level", "role", ">tokens", ">bits", "what it asks", title=title))
        grids[-1].columns[0].no_wrap = True
        for level in gate.levels:
            prize, length = f"{level.prize_bits:.3g}", length_label(level.length)
            grids[-1].add_row(level.name, level.role, length, prize, level.description)
        levels = [level.model_dump(exclude={"task": {"code"}}) for level in gate.levels]
        fields = gate.model_dump(exclude={"controls", "levels"})
        document.append(fields | {"levels": levels, "fingerprint": gate.fingerprint, "path": path})
    emit(document, json, *grids)


class Kind(StrEnum):
    student = "student"
    mixer = "mixer"
    recurrent = "recurrent"


OPTIONS = {Kind.student: {"tokens_per_note": 4}, Kind.mixer: {"heads": 2}}
OPTIONS[Kind.recurrent] = OPTIONS[Kind.mixer]


def new(
    name: Annotated[str, Argument(help="Such as my-memory. It names both files.")],
    kind: Annotated[
        Kind, Option(help="Write and read in full, one causal layer, or one with a state.")
    ] = Kind.student,
    json: options.Json = False,
) -> None:
    """Write a short working design in this folder, as YAML and Python, ready to edit."""
    import yaml

    from cogito.config.catalog import shipped
    from cogito.config.files import write_texts
    from cogito.config.snapshot import is_library
    from cogito.specs.base import InputError

    if not re.fullmatch(r"[^\W\d_][\w-]{0,99}", name):
        raise InputError(
            f"{name!r}: start the name with a letter, and use letters, digits, - or _."
        )
    if name in shipped("design"):
        raise InputError(f"{name} is the name of a shipped design. Choose another.")
    design, source = Path(f"{name}.yaml"), Path(f"{name.replace('-', '_')}.py")
    if is_library(source.stem):
        raise InputError(f"{source} would have the name of a Python library. Choose another.")
    cls = "".join(word.capitalize() for word in re.split("[-_]", name)) + kind.capitalize()
    template = resources.files("cogito.cli").joinpath(f"templates/{kind}.py").read_text("utf-8")
    key = "student" if kind is Kind.student else "mixer"
    fields = {"name": name, key: f"{source}:{cls}", "options": OPTIONS[kind]}
    texts = {
        design: yaml.safe_dump(fields, sort_keys=False, allow_unicode=True),
        source: template.replace("Template", cls),
    }
    for path in texts:
        if path.exists():
            raise InputError(f"{path} exists, and was left as it is. Choose another name.")
    write_texts(texts)
    told = f"Wrote {design} and {source}. Edit them, then:"
    told += f"\n  cogito check {name}\n  cogito exam {name}"
    emit({"design": design, "source": source}, json, told)

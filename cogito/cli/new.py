"""`cogito new`: write a working design to start from."""

import re
from enum import StrEnum
from importlib import resources
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cogito.cli import options


class Kind(StrEnum):
    student = "student"
    mixer = "mixer"


OPTIONS = {Kind.student: {"tokens_per_note": 4}, Kind.mixer: {"heads": 2}}


def new(
    name: Annotated[str, Argument(help="Such as my-memory. It names both files.")],
    kind: Annotated[
        Kind, Option(help="The whole write and read contract, or one causal layer.")
    ] = Kind.student,
    json: options.Json = False,
) -> None:
    """Write a short working design in this folder, as YAML and Python, ready to edit."""
    import yaml

    from cogito.cli.console import emit
    from cogito.specs.base import InputError
    from cogito.specs.catalog import shipped
    from cogito.specs.snapshot import is_library
    from cogito.specs.whole import write_texts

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
    fields = {"name": name, kind.value: f"{source}:{cls}", "options": OPTIONS[kind]}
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

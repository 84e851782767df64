"""What the commands share: arguments, options, and the printing of a result."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Design = Annotated[str, Argument(help="A shipped design's name, or a YAML file.")]
ExamName = Annotated[
    str, Argument(metavar="EXAM", help="An exam's id, a design's name for its latest, or last.")
]
Gate = Annotated[
    str | None, Option(help="A shipped gate's name, or a YAML file. The design names the default.")
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one of the design's options. Repeatable."),
]
Arms = Annotated[
    list[str] | None, Option("--arm", help="Only this arm, such as candidate. Repeatable.")
]
Corpus = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="For a gate of prose: a text file or a folder. Repeatable."),
]
Tokenizer = Annotated[
    str | None, Option(help="For the corpus: a hub name or a folder. By default, bytes.")
]
Device = Annotated[
    str | None, Option(help="cpu, cuda or cuda:N. By default, every GPU or the CPU.")
]
Precision = Annotated[
    str | None, Option(help="float32 or bf16. By default, whichever is quicker on the device.")
]
Workers = Annotated[
    int | None,
    Option(min=1, max=1024, help="Trials at once. By default, enough for every GPU or core."),
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
]
Timeout = Annotated[
    float, Option(min=1, help="Seconds without progress after which a trial has timed out.")
]
Database = Annotated[
    Path | None,
    Option("--db", help="The database. By default COGITO_DB, else the nearest runs.db."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]

UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(option: str, text: str) -> datetime:
    from cogito.specs.base import InputError

    try:
        if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdw])", text.strip()):
            return datetime.now(UTC) - timedelta(**{UNITS[match[2]]: float(match[1])})
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"{option} {text}: give a date, such as 2027-01-31, or an age, such as 30m, 12h or 7d."
        ) from None


def emit(document: Any, json: bool, *drawing: Any) -> None:
    """One JSON document, or its drawing."""
    from pydantic_core import to_json

    from cogito.report.console import console

    if json:
        return print(to_json(document, indent=2).decode())
    out = console()
    for part in drawing:
        # A command stays on one line, so that it can be copied.
        out.print(part, soft_wrap=bool(getattr(part, "no_wrap", False)))

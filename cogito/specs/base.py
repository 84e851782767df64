"""What every spec shares: immutability, fingerprints, and the way that counts are written."""

import difflib
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import to_jsonable_python

MAX_LENGTH = 64 * 2**20
MAX_PARAMETERS = 10**9

Key = tuple[str | int, ...]  # the path to a value in a file


class InputError(Exception):
    """Something that the user gave is wrong. The message says what, where and how to mend it."""


class InfrastructureError(Exception):
    """Something that the job relies on has failed. The message says what, and how to go on."""


class KeyFault(Exception):
    """A fault that a validator found at a key below its own model."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{dotted(key)}: {problem}")
        self.key, self.problem = key, problem


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(str(name).lower(), names, n=1)
    if close:
        return f"unknown {kind} {name!r}. Did you mean {close[0]!r}?"
    mend = f"Use one of: {', '.join(names)}." if names else "Remove it."
    return f"unknown {kind} {name!r}. {mend}"


@contextmanager
def needs_extra(feature: str, extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{feature} needs the {extra} extra ({error}). "
            f'Run: {sys.executable} -m pip install "cogito[{extra}]"'
        ) from None


class Spec(BaseModel):
    # Defaults are validated too, or a float's default of 1 would be 1.0 only once it was stored.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, validate_default=True
    )

    def evolve(self, **fields: Any) -> Self:
        """A copy with these fields changed. They are not validated."""
        return self.model_copy(update=fields)


class Composed(Spec):
    """Options made of parts. A part that names no `kind` is of its default's kind."""

    @model_validator(mode="before")
    @classmethod
    def _default_kinds(cls, given: Any) -> Any:
        parts = {
            name: {"kind": field.default.kind} | given[name]
            for name, field in cls.model_fields.items()
            if field.discriminator and isinstance(given.get(name), dict)
        }
        return given | parts


def omitted(default: Any) -> Any:
    """A field that is left out of dumps at its default, and so out of fingerprints."""
    return Field(default=default, exclude_if=lambda value: value == default)


def fingerprint(*parts: Any) -> str:
    text = json.dumps(to_jsonable_python(parts), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _scaled(value: Any, thousand: int) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]?)", re.sub(r"[,_](?=\d{3})", "", value.lower()))
    if not match:
        raise ValueError("should be a count, such as 512, 128K or 1M")
    return float(match[1]) * thousand ** " km".index(match[2] or " ")


def _printable(text: str) -> str:
    if re.search(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", text):
        raise ValueError("should hold no control characters")
    return " ".join(text.split())


def _short(name: str) -> str:
    if not 1 <= len(name) <= 100:
        raise ValueError("should have 1 to 100 characters")
    return name


# In a length K is 1,024, and in a parameter count it is 1,000.
Length = Annotated[int, Field(gt=0, le=MAX_LENGTH), BeforeValidator(lambda v: _scaled(v, 1024))]
Parameters = Annotated[
    int, Field(gt=0, le=MAX_PARAMETERS), BeforeValidator(lambda v: _scaled(v, 1000))
]
Prose = Annotated[
    str,
    Field(coerce_numbers_to_str=True),
    BeforeValidator(lambda value: "" if value is None else value),
    AfterValidator(_printable),
]
Name = Annotated[Prose, AfterValidator(_short)]
Share = Annotated[float, Field(ge=0, le=1)]


def parse_length(option: str, text: str) -> int:
    try:
        return TypeAdapter(Length).validate_python(text)
    except ValidationError:
        limit = length_label(MAX_LENGTH)
        raise InputError(f"{option} {text}: give a length up to {limit}, such as 128K.") from None


def length_label(tokens: int) -> str:
    for unit, suffix in ((2**20, "M"), (2**10, "K")):
        if tokens % unit == 0:
            return f"{tokens // unit}{suffix}"
    return str(tokens)

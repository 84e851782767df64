"""The class that a design or a level names: a shipped one, or a snapshot of a user's Python."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import SerializationInfo, ValidationInfo, model_serializer, model_validator

from cogito.specs.base import Spec, fingerprint, omitted

# The name of a user's file that is in no package, so that renaming the file changes nothing.
MAIN = "__design__"


class Source(Spec):
    """One module of a snapshot. A package with no `__init__.py` is a folder, and has no text.

    Dumped with a dict as the context, it leaves its text there and holds only the text's hash.
    It is then validated with a function from hash to text as the context.
    """

    path: str
    text: str

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def package_folder(self) -> Path | None:
        path = Path(self.path)
        return path.parent if path.name == "__init__.py" else None if path.suffix == ".py" else path

    @model_serializer(mode="wrap")
    def _by_hash(self, whole: Callable[[Any], Any], info: SerializationInfo) -> Any:
        if info.context is None:
            return whole(self)
        info.context[self.sha256] = self.text
        return {"path": self.path, "sha256": self.sha256}

    @model_validator(mode="before")
    @classmethod
    def _with_text(cls, given: Any, info: ValidationInfo) -> Any:
        if info.context is None or "sha256" not in given:
            return given
        return {"path": given["path"], "text": info.context(given["sha256"])}


class Code(Spec):
    kind: str  # of the registry that a shipped name is in, such as student or task
    name: str  # a registered name, or a user's class
    module: str | None = omitted(None)  # the one among `sources` that has the class
    sources: dict[str, Source] = omitted({})  # by the name under which each is imported
    # Formats 1 to 3 kept only hashes of imported modules. These had changed before the upgrade.
    unsaved: dict[str, str] = omitted({})

    @model_validator(mode="after")
    def _has_its_module(self) -> "Code":
        if self.module is not None and self.module not in self.sources:
            raise ValueError(f"`sources` lacks the module {self.module}")
        return self

    @property
    def main(self) -> Source | None:
        """The user's file that has the class. None for a shipped one."""
        return None if self.module is None else self.sources[self.module]

    @property
    def identity(self) -> str:
        """It follows neither the place of a user's files nor that of a shipped class."""
        hashes = {name: source.sha256 for name, source in self.sources.items()}
        return fingerprint(self.name, self.module, hashes, self.unsaved)

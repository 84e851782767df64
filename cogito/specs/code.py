"""Pointers to the classes that specs name."""

import importlib
import linecache
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import Field

from cogito.specs.base import InputError, Spec, fingerprint
from cogito.specs.document import unknown
from cogito.specs.files import read_text
from cogito.specs.sources import hashes, imports, own_imports, source_version

PLUGIN_PREFIX = "cogito_plugin_"


class Code(Spec):
    """A class in a shipped module, or in a user's file whose source travels with it."""

    module: str
    name: str
    source: str | None = None
    # Hashes of the other modules of the user that the source imports.
    imported: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def find(cls, kind: str, text: str, shipped: Mapping[str, str], folder: Path) -> "Code":
        """Resolve a shipped name, or `file.py:Class` relative to `folder`."""
        module, _, name = shipped.get(text, text).rpartition(":")
        if text in shipped:
            return cls(module=module, name=name)
        if not module.endswith(".py"):
            known = f"{unknown(kind, text, shipped)} " if shipped else ""
            raise InputError(f"{known}Name your own as `file.py:Class`.")
        path = (folder / Path(module).expanduser()).resolve()
        source = read_text(path)
        imported = hashes(own_imports(path, source))
        return cls(module=str(path), name=name, source=source, imported=imported)

    def companions(self) -> dict[str, str]:
        """The source of the user's modules that it imports, by path below the import root."""
        found = own_imports(Path(self.module), self.source or "") if self.imported else {}
        if hashes(found) != self.imported:
            raise InputError(f"{self.module}: a module that it imports has changed. Start again.")
        return {path: text for files in found.values() for path, text in files.items()}

    @property
    def identity(self) -> str:
        """The class and its source, but not the place of a user's file."""
        where = self.module if self.source is None else (self.source, self.imported)
        return fingerprint(self.name, where)

    @property
    def version(self) -> str:
        """The identity, with the shipped source that the class depends on."""
        roots = [self.module] if self.source is None else imports(self.source)
        return fingerprint(self.identity, source_version(*roots))

    def load(self) -> Any:
        """The class. A user's file is run anew each time, so no state survives in its module."""
        if self.source is None:
            return getattr(importlib.import_module(self.module), self.name)
        if (folder := str(Path(self.module).parent)) not in sys.path:
            sys.path.append(folder)
        for name in [name for name in sys.modules if name.partition(".")[0] in self.imported]:
            del sys.modules[name]
        sys.dont_write_bytecode = True  # which could outlive an edit made within the second
        module = ModuleType(PLUGIN_PREFIX + self.identity)
        module.__file__ = self.module
        sys.modules[module.__name__] = module
        linecache.cache[self.module] = (0, None, self.source.splitlines(True), self.module)
        exec(compile(self.source, self.module, "exec", dont_inherit=True), module.__dict__)
        if not hasattr(module, self.name):
            classes = [k for k, v in vars(module).items() if isinstance(v, type)]
            raise InputError(f"{self.module}: {unknown('class', self.name, classes)}")
        return getattr(module, self.name)

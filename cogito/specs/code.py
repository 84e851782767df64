"""Pointers to the classes that specs name, and the identity of their source."""

import ast
import hashlib
import importlib
import importlib.util
import linecache
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import Field

from cogito.specs.base import InputError, Spec, fingerprint
from cogito.specs.document import unknown
from cogito.specs.files import read_text

PACKAGE = Path(__file__).resolve().parent.parent
PLUGIN_PREFIX = "cogito_plugin_"
# The code that shapes results. Specs enter fingerprints by their values.
SHAPING = ("cogito.students", "cogito.tasks", "cogito.trial")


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
        imported = _hashes(_own_imports(path, source))
        return cls(module=str(path), name=name, source=source, imported=imported)

    def companions(self) -> dict[str, str]:
        """The source of the user's modules that it imports, by path below the import root."""
        found = _own_imports(Path(self.module), self.source or "") if self.imported else {}
        if _hashes(found) != self.imported:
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
        roots = [self.module] if self.source is None else _imports(self.source)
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


def blame(error: BaseException) -> str:
    """An exception in a line or two, placed in the user's file if it passed through one."""
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _is_users(frame.f_code.co_filename)
    ]
    if not frames:
        return text
    path, line = frames[-1]
    return f"{path}, line {line}: {text}\n    {linecache.getline(path, line).strip()}"


@cache
def source_version(*roots: str) -> str:
    """A hash of these modules and of all that they import from students, tasks and trial."""
    sources: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        module = waiting.pop()
        path = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
        if module not in sources and module.startswith(SHAPING) and path.is_file():
            text = path.read_text(encoding="utf-8")
            sources[module] = hashlib.sha256(text.encode()).hexdigest()
            waiting.extend(_imports(text))
    return fingerprint(sources)


def _imports(source: str, path: Path | str = "") -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _is_users(file: str) -> bool:
    path = Path(file)
    ours = any(path.is_relative_to(root) for root in (PACKAGE, sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.is_absolute() and not (ours or installed)


def package_version() -> str:
    """A hash of all of cogito's source, as it is on disk now."""
    return fingerprint([path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"))])


def _hashes(modules: dict[str, dict[str, str]]) -> dict[str, str]:
    return {name: fingerprint(list(files.values())) for name, files in modules.items()}


def _own_imports(path: Path, source: str) -> dict[str, dict[str, str]]:
    """Modules beside the file, and packages installed for editing, followed to any depth."""
    found: dict[str, dict[str, str]] = {}
    waiting = list(_imports(source, path))
    while waiting:
        name = waiting.pop().partition(".")[0]
        if name in found or name in sys.stdlib_module_names or name == PACKAGE.name:
            continue
        spec = PathFinder.find_spec(name, [str(path.parent)]) or importlib.util.find_spec(name)
        roots = spec.submodule_search_locations or [spec.origin or ""] if spec else []
        for root in map(Path, filter(_is_users, roots)):
            for file in sorted(root.rglob("*.py")) or [root]:
                if file.suffix == ".py":
                    below = file.relative_to(root.parent).as_posix()
                    text = found.setdefault(name, {})[below] = read_text(file)
                    waiting += _imports(text, file)
    return found

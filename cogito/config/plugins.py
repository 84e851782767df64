"""Load a class. A user's comes from its snapshot, whatever is on the disk by now.

Each snapshot is imported below a package of its own, so two versions of one module can be in use
at once, and neither touches the modules that the process itself has imported.
"""

import builtins
import importlib
import linecache
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from pkgutil import resolve_name
from types import CodeType, ModuleType
from typing import Any

from cogito.config.registry import shipped_classes
from cogito.config.snapshot import LIBRARIES, is_users, recovered
from cogito.specs.base import InputError, unknown
from cogito.specs.code import Code, Source

PREFIX = "cogito_plugin_"


def load_class(code: Code) -> Any:
    """A user's modules are run anew each time, so no state survives in them."""
    if not code.main:
        classes = list(map(resolve_name, shipped_classes(code)))
        return classes if len(classes) > 1 else classes[0]
    path = Path(code.main.path)
    code = recovered(code) if code.unsaved else code
    if str(path.parent) not in sys.path:  # for compiled extensions, which no snapshot holds
        sys.path.append(str(path.parent))
    with pinned([code]):
        found = vars(_Importer(code).load())
    if code.name not in found:
        classes = [name for name, value in found.items() if isinstance(value, type)]
        raise InputError(f"{path}: {unknown('class', code.name, classes)}")
    return found[code.name]


def _compiled(source: Source) -> CodeType:
    linecache.cache[source.path] = (0, None, source.text.splitlines(True), source.path)
    return _compile(source)


@lru_cache(4096)
def _compile(source: Source) -> CodeType:
    return compile(source.text, source.path, "exec", dont_inherit=True)


class _Importer(MetaPathFinder, Loader):
    def __init__(self, code: Code) -> None:
        self.code, self.root = code, PREFIX + code.identity
        self.importlib = ModuleType("importlib")
        vars(self.importlib).update(
            __getattr__=lambda name: getattr(importlib, name),
            import_module=lambda name, package=None: importlib.import_module(
                self._private(name), package and self._private(package)
            ),
        )

    def load(self) -> ModuleType:
        others = [finder for finder in sys.meta_path if getattr(finder, "root", "") != self.root]
        sys.meta_path[:] = [self, *others]
        for name in [name for name in list(sys.modules) if name.startswith(self.root)]:
            del sys.modules[name]
        sys.modules[self.root] = ModuleType(self.root)
        sys.modules[self.root].__path__ = []
        return importlib.import_module(f"{self.root}.{self.code.module}")

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        root, _, own = name.partition(".")
        if root != self.root or not (source := self.code.sources.get(own)):
            return None
        spec = ModuleSpec(name, self, origin=source.path, loader_state=source)
        spec.has_location = True
        if source.package_folder:
            spec.submodule_search_locations = [str(source.package_folder)]
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(_compiled(module.__spec__.loader_state), vars(module))

    def _private(self, name: str) -> str:
        return f"{self.root}.{name}" if name.partition(".")[0] in self.code.sources else name

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        wanted = name if level else self._private(name)
        module = __import__(wanted, globals, locals, fromlist, level)
        if wanted != name and not fromlist:
            return sys.modules[self._private(name.partition(".")[0])]
        return self.importlib if module is importlib else module


@contextmanager
def pinned(
    codes: Iterable[Code], unknown_file: Callable[[str, str], None] = lambda name, path: None
) -> Iterator[None]:
    """Serve from the snapshots what is loaded by its path, or by a library on the user's behalf.

    `unknown_file` is told the name and path of any other file of the user's that is about to run.
    """
    sources = {source.path: source for code in codes for source in code.sources.values()}
    folders = {Path(code.main.path).parent for code in codes if code.main}
    plain, served = SourceFileLoader.get_code, set[str]()

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path, top = Path(loader.path).resolve(), name.partition(".")[0]
        if source := sources.get(str(path)) or sources.get(loader.path):
            served.add(name)
            return _compiled(source)
        if top not in LIBRARIES and is_users(str(path)):
            beside = any(x / top in (path.with_suffix(""), *path.parents) for x in folders)
            if beside or top.startswith(PREFIX) or is_users(_importing_file()):
                unknown_file(name.partition(".")[2] if top.startswith(PREFIX) else name, str(path))
        return plain(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        SourceFileLoader.get_code = plain  # type: ignore[method-assign]
        for name in served:
            sys.modules.pop(name, None)


def _importing_file() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("importlib", __name__)):
        frame = frame.f_back
    return frame.f_code.co_filename


def refuse_unhashed(name: str, path: str) -> None:
    raise InputError(
        f"{path} was not imported when the design was read, so its fingerprint does not cover it. "
        f"Add `import {name}` at the top of the design's file."
    )

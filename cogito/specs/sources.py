"""The source that a class depends on, cogito's and the user's, and its hashes."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from cogito.specs.base import InputError, fingerprint
from cogito.specs.files import read_text

PACKAGE = Path(__file__).resolve().parent.parent
# The code that shapes results. Specs enter fingerprints by their values.
SHAPING = ("cogito.students", "cogito.tasks", "cogito.trial")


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
            waiting.extend(imports(text))
    return fingerprint(sources)


def imports(source: str, path: Path | str = "") -> Iterator[str]:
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


def package_version() -> str:
    """A hash of all of cogito's source, as it is on disk now."""
    return fingerprint([path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"))])


def hashes(modules: dict[str, dict[str, str]]) -> dict[str, str]:
    return {name: fingerprint(list(files.values())) for name, files in modules.items()}


def own_imports(path: Path, source: str) -> dict[str, dict[str, str]]:
    """Modules beside the file, and packages installed for editing, followed to any depth."""
    found: dict[str, dict[str, str]] = {}
    waiting = list(imports(source, path))
    while waiting:
        name = waiting.pop().partition(".")[0]
        if name in found or name in sys.stdlib_module_names or name == PACKAGE.name:
            continue
        spec = PathFinder.find_spec(name, [str(path.parent)]) or importlib.util.find_spec(name)
        roots = spec.submodule_search_locations or [spec.origin or ""] if spec else []
        for root in map(Path, filter(is_users, roots)):
            for file in sorted(root.rglob("*.py")) or [root]:
                if file.suffix == ".py":
                    below = file.relative_to(root.parent).as_posix()
                    text = found.setdefault(name, {})[below] = read_text(file)
                    waiting += imports(text, file)
    return found


def is_users(file: str) -> bool:
    path = Path(file)
    ours = any(path.is_relative_to(root) for root in (PACKAGE, sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.is_absolute() and not (ours or installed)

"""Take a snapshot of a user's file, and of the modules of theirs that it imports."""

import ast
import importlib.util
import json
import os
import pickle
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from cogito.config.children import PACKAGE, child_environment, python_module
from cogito.config.files import read_text
from cogito.config.registry import JOINED, MIXERS, REGISTRY
from cogito.specs.base import InputError, fingerprint, unknown
from cogito.specs.code import MAIN, Code, Source

# These are libraries even when they are installed for editing.
LIBRARIES = {"__main__", "cogito", "numpy", "torch", "transformers", *sys.stdlib_module_names}
# Signs that reading the source does not tell all that it imports.
DYNAMIC = re.compile(
    r"\bsys\.path\b|from sys import|addsitedir|importlib|pkgutil|__import__|import \*"
)
TRACE_SECONDS = 60
HYBRID = "hybrid"


def is_users(file: str) -> bool:
    path = Path(file)
    ours = any(path.is_relative_to(root) for root in (PACKAGE, sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.is_absolute() and not (ours or installed)


def imports(source: str, package: str = "") -> Iterator[str]:
    """Every module that the source may import, in functions too. Some names are no modules."""
    waiting: list[ast.AST] = [ast.parse(source)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # it climbs out of the package, and fails if it is run
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.If) and _never_on_import(ast.unparse(node.test)):
            waiting += node.orelse
        elif not isinstance(node, ast.expr):
            waiting += ast.iter_child_nodes(node)


def _never_on_import(test: str) -> bool:
    return test in ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


def find_code(kind: str, text: str, folder: Path) -> Code:
    """Resolve a registered name, or a class of a file or a module in `folder`. Nothing is run."""
    if text in (shipped := REGISTRY.get(kind, {})):
        return Code(kind=kind, name=text)
    file, _, name = text.rpartition(":")
    if not file.endswith(".py") and all(x.isidentifier() for x in (*file.split("."), name)):
        return _importing(kind, name, [(file, name)], folder)
    if not file.endswith(".py"):
        known = f"{unknown(kind, text, shipped)} " if shipped else ""
        raise InputError(f"{known}Name your own as `file.py:Class` or `package.module:Class`.")
    path = (folder / Path(file).expanduser()).resolve()
    return _snapshot(kind, name, Source(path=str(path), text=read_text(path)), {})


def find_hybrid(texts: Sequence[str], folder: Path) -> Code:
    """A list of mixers, as one name."""
    if all(text in MIXERS for text in texts):
        return Code(kind="mixer", name=JOINED.join(texts))
    classes = []
    for text in texts:
        if ":" not in text and text not in MIXERS:
            raise InputError(unknown("mixer", text, MIXERS))
        file, _, name = MIXERS.get(text, text).rpartition(":")
        module = file.removesuffix(".py").removeprefix("./").replace("/", ".")
        if not all(part.isidentifier() for part in (*module.split("."), name)):
            raise InputError(
                f"{text}: in a list, name a class as `package.module:Class`, or as `file.py:Class` "
                "within the design's folder."
            )
        classes.append((module, name))
    return _importing("mixer", HYBRID, classes, folder)


def _importing(kind: str, name: str, classes: list[tuple[str, str]], folder: Path) -> Code:
    """The snapshot of a made-up file that imports these classes. It holds libraries' versions."""
    lines = []
    for number, (module, cls) in enumerate(classes):
        top, alias = module.partition(".")[0], f" as _{number}" * (name == HYBRID)
        if not (is_library(top) or _top_level(top, [folder.resolve()])):
            raise InputError(f"{top} is neither installed nor in {folder.resolve()}.")
        owners = metadata.packages_distributions().get(top, ()) if is_library(top) else ()
        versions = "".join(f"  # {owner} {metadata.version(owner)}" for owner in owners)
        lines.append(f"from {module} import {cls}{alias}{versions}\n")
    lines += [f"{name} = [{', '.join(f'_{n}' for n in range(len(classes)))}]\n"] * (name == HYBRID)
    path = folder.resolve() / f"({classes[0][0]}).py"
    return _snapshot(kind, name, Source(path=str(path), text="".join(lines)), {})


def _snapshot(kind: str, name: str, main: Source, traced: Mapping[str, str]) -> Code:
    path = Path(main.path)
    try:
        nodes = list(ast.walk(ast.parse(main.text)))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}.") from None
    climbs = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)
    root = path.parents[min(climbs, len(path.parents) - 1)]
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    # A file with no relative import stands alone, and its package's `__init__.py` is not run.
    dotted = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    module, roots = (dotted, [root, path.parent]) if climbs else (MAIN, [path.parent, root])
    sources, seen, waiting = dict[str, Source](), set[str](), [*traced, module]
    while waiting:
        parent, _, last = (wanted := waiting.pop()).rpartition(".")
        if parent and parent not in seen:
            waiting += [wanted, parent]
        elif wanted not in seen:
            seen.add(wanted)
            if not parent:
                found = _top_level(wanted, roots)
            else:
                found = _within(sources[parent].package_folder, last) if parent in sources else None
            if wanted == module or (found := found or traced.get(wanted)):
                source = sources[wanted] = main if wanted == module else _read(Path(found or ""))
                with suppress(SyntaxError):  # which is reported if the module is really imported
                    waiting += imports(source.text, wanted if source.package_folder else parent)
    return Code(kind=kind, name=name, module=module, sources=dict(sorted(sources.items())))


def _read(path: Path) -> Source:
    return Source(path=str(path), text="" if path.is_dir() else read_text(path))


def _within(folder: Path | None, name: str) -> str | None:
    """In Python's own order: a package, a module, and then a folder with no `__init__.py`."""
    places = (f"{name}/__init__.py", f"{name}.py", f"{name}/")
    paths = (f"{folder}/{place}" for place in places if folder)
    return next(filter(os.path.exists, paths), None)


def _on_the_path(name: str) -> str | None:
    with suppress(ValueError):
        if spec := importlib.util.find_spec(name):
            return spec.origin or next(iter(spec.submodule_search_locations or ()), None)
    return None


def is_library(name: str) -> bool:
    return name in LIBRARIES or bool((place := _on_the_path(name)) and not is_users(place))


def _top_level(name: str, roots: list[Path]) -> str | None:
    """An installed library comes first, then the user's folder, then their editable packages."""
    if is_library(name):
        return None
    places = [*(_within(root, name) for root in roots), _on_the_path(name)]
    files = [place for place in places if place and place.endswith(".py")]
    return next(iter(files + [place for place in places if place and Path(place).is_dir()]), None)


def with_traced_imports(code: Code, user: Any) -> Code:
    """Code that computes what it imports is run once, in a process of its own, to find that out.

    `user` is the design or the task that it belongs to.
    """
    if not (main := code.main):
        return code
    text = "\n".join(source.text for source in code.sources.values()) + json.dumps(user.options)
    named = set(re.findall(r"[\"'](\w+)[.:][A-Za-z_]", text))  # as libraries take a class's name
    if not (DYNAMIC.search(text) or any(_within(Path(main.path).parent, x) for x in named)):
        return code
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        with suppress(subprocess.TimeoutExpired):  # the exam meets the same hang, and places it
            subprocess.run(
                python_module("cogito.trial.trace_imports", log.name),
                input=pickle.dumps((code, user)),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
                timeout=TRACE_SECONDS,
            )
        return _snapshot(code.kind, code.name, main, dict(map(json.loads, log)))


def recovered(code: Code) -> Code:
    """The whole snapshot of code whose imports were stored as hashes, if they still match."""
    assert code.main
    for name, digest in code.unsaved.items():
        path = Path(_top_level(name, [Path(code.main.path).parent]) or "")
        folder = path.parent if path.name == "__init__.py" else path
        files = (sorted(folder.rglob("*.py")) or [path]) if path.name else []
        if fingerprint([read_text(file) for file in files]) != digest:
            raise InputError(
                f"{code.main.path}: its module {name} has changed or moved since an earlier cogito "
                "examined it and kept only its hash. Put it back, or sit the exam again."
            )
    return _snapshot(code.kind, code.name, code.main, {})


def as_files(code: Code, main: str) -> tuple[str, dict[str, str]]:
    """Files that give the same snapshot, by relative path, after that of the one with the class."""

    def place(name: str) -> str:
        ending = "/__init__.py" if code.sources[name].package_folder else ".py"
        return main if name == MAIN else name.replace(".", "/") + ending

    files = {place(name): x.text for name, x in code.sources.items() if x.path.endswith(".py")}
    return place(code.module or MAIN), files

"""Hashes of the code that shapes a result. Work is reused only while they stay the same."""

import hashlib
import re
from functools import cache
from importlib import metadata
from pathlib import Path

import cogito
from cogito.config.children import PACKAGE
from cogito.config.registry import shipped_classes
from cogito.config.snapshot import imports
from cogito.specs.base import InfrastructureError, fingerprint
from cogito.specs.code import Code
from cogito.specs.jobs import StudentJob

REGISTERED_PART = re.compile(r'code = "(cogito[\w.]+):')
_hashed: dict[Path, bytes] = {}


def job_fingerprint(job: StudentJob) -> str:
    design = job.design
    roots = {job.handler.partition(":")[0], *(x for code in job.codes for x in _roots(code))}
    library = _installed("transformers") if design.hf or design.backbone else None
    rest = job.model_dump(exclude={"design": True, "task": True, "size": {"name"}})
    code = _source_version(*sorted(roots))
    return fingerprint(code, library, design.fingerprint, job.task.identity, rest)


_installed = cache(metadata.version)


def _roots(code: Code) -> list[str]:
    if not code.main:
        return [name.partition(":")[0] for name in shipped_classes(code)]
    return [name for source in code.sources.values() for name in _shipped_imports(source.text)]


@cache
def _shipped_imports(source: str, package: str = "") -> list[str]:
    try:
        names = [name for name in imports(source, package) if name.partition(".")[0] == "cogito"]
    except SyntaxError:  # a user's module that is never really imported
        return []
    return [cogito.HOMES.get(name.removeprefix("cogito."), name) for name in names]


@cache
def _source_version(*roots: str) -> str:
    """Of these modules of cogito, their packages, and all of cogito that those import."""
    hashes, waiting = dict[str, str](), list(roots)
    while waiting:
        if (name := waiting.pop()) not in hashes and (found := _module(name)):
            hashes[name] = found[0]
            waiting += found[1]
    return fingerprint(hashes)


@cache
def _module(name: str) -> tuple[str, list[str]] | None:
    base, parent = PACKAGE.parent.joinpath(*name.split(".")), name.rpartition(".")[0]
    for path, package in ((base / "__init__.py", name), (base.with_suffix(".py"), parent)):
        if name and path.is_file():
            data = _hashed[path] = path.read_bytes()
            needs = _shipped_imports(text := data.decode(), package) + REGISTERED_PART.findall(text)
            return hashlib.sha256(data).hexdigest(), [parent, *needs]
    return None


def check_unchanged() -> None:
    """A worker imports cogito from the disk, so that must still hold what was hashed."""
    for path, data in _hashed.items():
        if not path.is_file() or path.read_bytes() != data:
            raise InfrastructureError(
                f"{path} has changed since this process began, so the last result was not stored. "
                "Finished trials are kept. Start it again."
            )


def package_version() -> str:
    """A hash of all of cogito's source, as it is on disk now."""
    return fingerprint([path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"))])

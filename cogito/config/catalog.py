"""Find designs and gates by shipped name or by path."""

import re
from pathlib import Path
from typing import Literal

from cogito.config.children import PACKAGE
from cogito.specs.base import InputError, unknown

Kind = Literal["design", "gate"]


def shipped_folder(name: str) -> Path:
    """A wheel holds it inside the package, and a checkout beside it."""
    return inside if (inside := PACKAGE / name).is_dir() else PACKAGE.parent / name


def shipped(kind: Kind) -> dict[str, Path]:
    paths = shipped_folder(f"{kind}s").glob("*.yaml")
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def locate(kind: Kind, text: str, folder: Path = Path()) -> Path:
    known = shipped(kind)
    if text in known:
        return known[text]
    path = folder / Path(text).expanduser()
    if re.search("[\ud800-\udfff]", shown := str(path.absolute())):
        raise InputError(f"{shown!a}: a name in this path is not UTF-8. Rename it.")
    if path.is_file():
        return path
    for suffix in (".yaml", ".yml"):
        if Path(f"{path}{suffix}").is_file():
            return Path(f"{path}{suffix}")
    if path.suffix in (".yaml", ".yml") or len(Path(text).parts) > 1:
        raise InputError(f"{path}: no such {kind} file. Check the path.")
    raise InputError(f"{unknown(kind, text, known)} `cogito {kind}s` lists them.")


def anchored(kind: Kind, text: str, folder: Path = Path()) -> str:
    """A name for the same file that holds in any folder."""
    return text if text in shipped(kind) else str(locate(kind, text, folder).resolve())

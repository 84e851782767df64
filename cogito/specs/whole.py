"""Write a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from cogito.specs.base import Breakdown

PARTIAL = ".partial"


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    partial = Path(f"{path}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_texts(texts: Mapping[Path, str]) -> None:
    """None of them appears unless the disk has taken them all."""
    try:
        with ExitStack() as stack:
            for path, text in texts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(whole_file(path))
                file.write(text.encode())
                file.flush()
    except OSError as error:
        raise Breakdown(
            f"{path}: cannot write it: {error.strerror}. Make room, or make its folder writable."
        ) from None

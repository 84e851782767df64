"""Read a user's text, within a limit."""

import gzip
import os
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from cogito.specs.base import InfrastructureError, InputError

MAX_FILE_BYTES = 2**20


def text_lines(path: Path, limit: int, block: int | None = None) -> Iterator[str]:
    """Or blocks of this many characters. It is unzipped, if its name ends in .gz."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        room = limit if path.stat().st_size <= limit else -1
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while room >= 0 and (text := file.read(block) if block else file.readline(room + 1)):
                if (room := room - len(text)) >= 0:
                    yield text
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {cause}. Check the path.") from None
    if room < 0:
        raise InputError(
            f"{path}: larger than the limit of {limit >> 20:,} MiB. Is it the right file?"
        )


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    return "".join(text_lines(path, limit))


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
        raise InfrastructureError(
            f"{path}: cannot write it: {error.strerror}. Make room, or make its folder writable."
        ) from None

"""Read a user's text within a limit, and write a file so that it appears whole or not at all."""

import gzip
import io
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from cogito.specs.base import InputError

MAX_FILE_BYTES = PIECE = 2**20
PARTIAL = ".partial"


@contextmanager
def whole_file(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """Bytes, or text if there is an encoding."""
    partial = Path(f"{path}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        mode, newline = ("w", "") if encoding else ("wb", None)
        with partial.open(mode, encoding=encoding, newline=newline) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _read_bytes(path: Path, limit: int) -> bytes | None:
    """Unzipped, if its name ends in .gz. None if it holds more than the limit."""
    try:
        if path.stat().st_size > limit:
            return None
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = bytearray()
            while len(data) <= limit and (piece := file.read(PIECE)):
                data += piece
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: {getattr(error, 'strerror', None) or error}. Check the path."
        ) from None
    return bytes(data) if len(data) <= limit else None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    if (data := _read_bytes(path, limit)) is None:
        raise InputError(
            f"{path}: larger than the limit of {limit >> 20:,} MiB. Is it the right file?"
        )
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None

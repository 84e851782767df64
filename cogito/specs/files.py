"""Read a user's text, within a limit."""

import gzip
import io
import zlib
from pathlib import Path

from cogito.specs.base import InputError

MAX_FILE_BYTES = PIECE = 2**20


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

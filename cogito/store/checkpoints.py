"""The latest checkpoint of each trial that is under way, named for the trial's fingerprint."""

import hashlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cogito.store.weights import put_file

SUFFIX = ".checkpoint"
DIGEST_BYTES = 32


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str, since: datetime | None = None) -> bytes | None:
        """None if there is none that can be read, or if it is damaged or too old."""
        path = self.folder / f"{key}{SUFFIX}"
        with suppress(OSError):
            if not since or path.stat().st_mtime >= since.timestamp():
                stored = path.read_bytes()
                digest, data = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
                return data if hashlib.sha256(data).digest() == digest else None
        return None

    def put(self, key: str, data: bytes) -> None:
        put_file(self.folder / f"{key}{SUFFIX}", hashlib.sha256(data).digest(), data)

    def drop(self, key: str) -> None:
        with suppress(OSError):
            (self.folder / f"{key}{SUFFIX}").unlink()

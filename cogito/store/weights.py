"""Weights, as safetensors files that are named for their own SHA-256."""

import hashlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cogito.config.files import whole_file
from cogito.store.database import StoreError


class Weights:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest}.safetensors"

    def get(self, digest: str) -> bytes | None:
        """None if the file is gone or damaged."""
        try:
            data = self.path(digest).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"{self.path(digest)}: cannot read it: {error.strerror}.") from None
        return data if hashlib.sha256(data).hexdigest() == digest else None

    def put(self, data: bytes) -> None:
        put_file(self.path(hashlib.sha256(data).hexdigest()), data)


def put_file(path: Path, *parts: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        with whole_file(path) as file:
            file.writelines(parts)
    except OSError as error:
        raise StoreError(
            f"{path.parent}: cannot save weights: {error.strerror}. Finished trials are kept. Make "
            "room, as with `cogito prune`, or make it writable. Then run the same command again."
        ) from None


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

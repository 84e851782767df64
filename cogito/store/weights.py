"""Weights, as safetensors files that are named for their own SHA-256."""

import hashlib
from pathlib import Path

from cogito.specs.whole import whole_file
from cogito.store.place import StoreError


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

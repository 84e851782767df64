"""Weights, as safetensors files that are named for their own SHA-256."""

import hashlib
import os
import secrets
from pathlib import Path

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
        return data if hashlib.sha256(data).hexdigest() == digest else None

    def put(self, data: bytes) -> None:
        path = self.path(hashlib.sha256(data).hexdigest())
        partial = path.with_suffix(f".{secrets.token_hex(4)}.partial")
        try:
            self.folder.mkdir(exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"{self.folder}: cannot save weights: {error.strerror}.") from None

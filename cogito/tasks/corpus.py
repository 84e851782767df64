"""The user's own text, as tokens. It is kept in a cache under its hash."""

import hashlib
import os
import string
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from cogito.specs.base import InputError
from cogito.specs.gate import AUDIT, SELECTION, TRAINING

# The text is dealt out in this many stretches, so that each part has some of every document.
STRETCHES = 40
PARTS = {TRAINING: (0, 1, 2, 4, 5, 7, 8), SELECTION: (6,), AUDIT: (6,)}
FINAL_PART = (3, 9)
# What a planted sentence may be spelled with, a token for each character.
SPELLING = string.ascii_letters + string.digits + string.punctuation + " "


@dataclass(frozen=True)
class Corpus:
    """Tokens are numbered from 0, among those that the text or a planted sentence uses."""

    tokens: NDArray[np.integer]
    spelling: NDArray[np.int32]  # the token of each character of SPELLING
    opens_word: NDArray[np.bool_]  # by token
    ends_sentence: NDArray[np.bool_]
    characters: NDArray[np.int64]  # of the whole text

    @property
    def vocabulary(self) -> int:
        return len(self.opens_word)

    @property
    def characters_a_token(self) -> float:
        return float(self.characters[0]) / len(self.tokens)

    def spell(self, text: str) -> NDArray[np.int64]:
        return self.spelling[[SPELLING.index(character) for character in text]].astype(np.int64)

    def part(self, stream: str) -> NDArray[np.integer]:
        """The text of one stream. Training, selection and final scoring share none."""
        if (turns := PARTS.get(stream, FINAL_PART)) not in self._parts:
            stretches = enumerate(np.array_split(self.tokens, STRETCHES))
            self._parts[turns] = np.concatenate([x for n, x in stretches if n % 10 in turns])
        return self._parts[turns]

    @cached_property
    def _parts(self) -> dict[tuple[int, ...], NDArray[np.integer]]:
        return {}


def place(digest: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "cogito", "corpora", f"{digest}.safetensors")


def verified(digest: str) -> Path:
    path = place(digest)
    if not path.is_file() or _digest(path) != digest:
        raise InputError(
            f"the corpus {digest[:12]} is not in {path.parent}. "
            "Put it back with: cogito audit prose --corpus PATH"
        )
    return path


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def keep(content: Corpus | bytes) -> str:
    """Store a corpus, or the bytes of its file, and give its hash."""
    folder = place("").parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            path = Path(scratch, "corpus")
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                safetensors.numpy.save_file(vars(content), path)
            path.replace(place(digest := _digest(path)))
    except (OSError, safetensors.SafetensorError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{folder}: {cause}. Set XDG_CACHE_HOME elsewhere.") from None
    return digest


@cache
def load(digest: str) -> Corpus:
    return Corpus(**safetensors.numpy.load_file(verified(digest)))

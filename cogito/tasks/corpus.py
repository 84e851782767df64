"""The user's own text, as tokens. It is kept in a cache under its hash."""

import hashlib
import os
import string
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from cogito.specs.base import InputError
from cogito.specs.gate import AUDIT, SELECTION, TRAINING
from cogito.specs.whole import whole_file

# The text is dealt out in this many stretches, so that each part has some of every document.
STRETCHES = 40
PARTS = {TRAINING: (0, 1, 2, 4, 5, 7, 8), SELECTION: (6,), AUDIT: (6,)}
FINAL_PART = (3, 9)
# What a planted sentence may be spelled with, a token for each character.
SPELLING = string.ascii_letters + string.digits + string.punctuation + " "


@dataclass(frozen=True)
class Corpus:
    """Tokens are numbered from 0, among those that the text or a planted sentence uses."""

    tokens: NDArray[np.int32]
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

    def part(self, stream: str) -> NDArray[np.int32]:
        """The text of one stream. Training, selection and final scoring share none."""
        return self._parts[PARTS.get(stream, FINAL_PART)]

    @cached_property
    def _parts(self) -> dict[tuple[int, ...], NDArray[np.int32]]:
        stretches = np.array_split(self.tokens, STRETCHES)
        return {
            turns: np.concatenate([x for index, x in enumerate(stretches) if index % 10 in turns])
            for turns in (*PARTS.values(), FINAL_PART)
        }


def place(digest: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "cogito", "corpora", f"{digest}.safetensors")


def packed(digest: str) -> bytes:
    path = place(digest)
    data = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(data).hexdigest() != digest:
        raise InputError(
            f"the corpus {digest[:12]} is not in {path.parent}. "
            "Put it back with: cogito audit prose --corpus PATH"
        )
    return data


def keep(data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    path = place(digest)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(data)
    except OSError as error:
        raise InputError(
            f"{path.parent}: {error.strerror}. Set XDG_CACHE_HOME elsewhere."
        ) from None
    return digest


@cache
def load(digest: str) -> Corpus:
    return Corpus(**safetensors.numpy.load(packed(digest)))

"""Quote unmarked text: a question gives a few tokens of the book, and the answer is what follows.

The writer cannot know what will be asked, so a book's length is its load.
"""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from cogito.specs.base import KeyFault, Share
from cogito.specs.gate import TRAINING
from cogito.tasks.repeats import run_hashes
from cogito.tasks.task import Batch, Random, Task, Tokens

Places = NDArray[np.bool_] | bool

FEWEST_CUES = 256
EDGE = 32  # tokens that a shortcut keeps, at one end of the book


class Quoting(Task):
    """From books of any kind."""

    cue: int = Field(default=5, ge=1, le=32)  # tokens of the question
    letters: int = Field(default=4, ge=1, le=256)
    questions: int = Field(default=8, ge=1, le=256)

    # In training only, the share of questions whose cue ends as another place in the book does.
    # By chance a short book has few, so little teaches a student to use all of the cue.
    near_misses: Share = 0.5

    def on_stream(self, name: str) -> Self:
        return super().on_stream(name).evolve(**{} if name == TRAINING else {"near_misses": 0})

    def asking(self, questions: int) -> dict[str, Any]:
        return {"questions": questions}

    def shifted(self, tokens: int) -> dict[str, Any]:
        return {"cue": self.cue + tokens, "letters": self.letters + tokens}

    @property
    def shortest(self) -> int:
        return self.cue + self.letters + self.questions - 1

    @abstractmethod
    def _books(self, random: Random, count: int, length: int) -> tuple[Tokens, Places]:
        """The books, and the places at which a cue may start."""

    @abstractmethod
    def _near(self, length: int) -> int:
        """How many last tokens a near miss shares with its cue."""

    def generate(self, random: Random, count: int, length: int) -> Batch:
        books = np.zeros((count, length), np.int64)
        once = np.zeros((count, length - self.cue - self.letters + 1), bool)
        while (again := ~once.any(axis=1)).any():
            books[again], once[again] = self._books(random, int(again.sum()), length)
            once &= occurs_once(self._cues(books))[:, : -self.letters]
        ranks = random.random_sample(once.shape) + ~once
        if wanted := round(self.near_misses * self.questions):
            size = min(self._near(length), self.cue)
            near = once & ~occurs_once(self._cues(books, size))[:, self.cue - size : -self.letters]
            ranks -= near & ((ranks + ~near).argsort(axis=1).argsort(axis=1) < wanted)
        order = ranks.argsort(axis=1)
        # A book with too few cues of its own asks some twice.
        starts = np.take_along_axis(order, np.arange(self.questions) % once.sum(1)[:, None], 1)
        text = _runs(books, starts, self.cue + self.letters)
        return Batch(books, text[..., : self.cue], text[..., self.cue :], starts / once.shape[1])

    def _cues(self, tokens: Tokens, size: int | None = None) -> Tokens:
        """A number, from 0 up, for each run of this many tokens along the last axis."""
        return (run_hashes(tokens, size or self.cue) >> np.uint64(1)).astype(np.int64)

    def _after(self, books: Tokens, questions: Tokens, size: int) -> Tokens:
        """What follows the first place that matches the question's last `size` tokens."""
        cues = self._cues(books[:, : -self.letters], size)[:, None]
        starts = (cues == self._cues(questions[..., -size:], size)).argmax(axis=2)
        return _runs(books, starts + size, self.letters)

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return self._after(books, questions, self.cue)

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        edge = max(EDGE, self.cue + self.letters)
        commonest = np.array([np.bincount(book).argmax() for book in books])
        guesses = {
            "the book's start": books[:, None, : self.letters],
            "the book's end": books[:, None, -self.letters :],
            "the commonest token": commonest[:, None, None],
        }
        if self.cue > 1:
            guesses["after the cue's last token"] = self._after(books, questions, 1)
        if books.shape[1] >= 4 * edge:  # of a shorter book, that much is a memory
            guesses[f"only the first {edge} tokens"] = self.oracle(books[:, :edge], questions)
            guesses[f"only the last {edge} tokens"] = self.oracle(books[:, -edge:], questions)
        return guesses


class Quote(Quoting):
    """From random books."""

    symbols: int = Field(default=16, ge=2, le=2**16)

    @model_validator(mode="after")
    def _fits(self) -> "Quote":
        if self.symbols**self.cue > 2**48:
            raise KeyFault(("cue",), "a cue holds at most 48 bits. Shorten it.")
        return self

    @property
    def vocabulary(self) -> int:
        return self.symbols

    @property
    def prize_bits(self) -> float:
        return self.letters * math.log2(self.symbols)

    @property
    def chance(self) -> float:
        return 1 / self.symbols

    def load_bits(self, length: int) -> float:
        return length * math.log2(self.symbols)

    def refusal(self, length: int) -> str | None:
        if (cues := self.symbols**self.cue) >= max(FEWEST_CUES, length / 2):
            return None
        return (
            f"a book of {length} tokens is too repetitive for a unique quote, since there are only "
            f"{cues:,} cues. Raise `cue` or `symbols`."
        )

    def _books(self, random: Random, count: int, length: int) -> tuple[Tokens, Places]:
        return random.randint(self.symbols, size=(count, length), dtype=np.int64), True

    def _near(self, length: int) -> int:
        return math.ceil(math.log(4 * length, self.symbols))


def occurs_once(codes: Tokens) -> np.ndarray:
    """Where a number occurs once in its row."""
    order = codes.argsort(axis=1)
    differs = np.diff(np.take_along_axis(codes, order, 1), prepend=-1, append=-1) != 0
    alone = np.empty(codes.shape, bool)
    np.put_along_axis(alone, order, differs[:, 1:] & differs[:, :-1], 1)
    return alone


def _runs(books: Tokens, starts: Tokens, size: int) -> Tokens:
    return books[np.arange(len(books))[:, None, None], starts[..., None] + np.arange(size)]

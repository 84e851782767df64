"""The contract of a task."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cogito.specs.base import Spec

Tokens = NDArray[np.int64]
# NumPy promises that this generator's draws never change between versions.
Random = np.random.RandomState


@dataclass(frozen=True)
class Batch:
    books: Tokens  # (books, length)
    questions: Tokens  # (books, questions, tokens)
    answers: Tokens  # (books, questions, letters)
    depths: NDArray[np.float64]  # (books, questions): 0 is the book's start and 1 its end
    # Without positions, the answer follows the question and is decoded letter by letter. With
    # them, each letter is read off at its position in the question, and none is fed back.
    positions: Tokens | None = None


class Task(Spec):
    """A generator of books. Its fields are the options that a level may set."""

    @property
    @abstractmethod
    def vocabulary(self) -> int: ...

    @property
    @abstractmethod
    def prize_bits(self) -> float:
        """The entropy of one answer, given its question but not the book."""

    @property
    @abstractmethod
    def chance(self) -> float:
        """The best accuracy without the book."""

    @property
    @abstractmethod
    def shortest(self) -> int:
        """The length of the shortest book that holds the facts."""

    @abstractmethod
    def generate(self, random: Random, count: int, length: int) -> Batch: ...

    @abstractmethod
    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        """The answers, worked out from the tokens alone.

        Where a batch has positions, this and each shortcut give a letter at every position.
        """

    @abstractmethod
    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        """Named guesses that dodge what the task tests. Each broadcasts to the answers' shape."""

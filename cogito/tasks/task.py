"""The contract of a task."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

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
    # them, each letter is read off at its position in the question, and none is fed back. The
    # level's length then counts the book and the question together.
    positions: Tokens | None = None
    # For training only, each (books, questions, tokens). A `trace` is the state after each token.
    annotations: dict[str, Tokens] = field(default_factory=dict)

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        first = batches[0]
        if len(batches) == 1:
            return first
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(batch, name) for batch in batches])
            for name, value in vars(first).items()
            if isinstance(value, np.ndarray)
        }
        annotations = {
            name: np.concatenate([batch.annotations[name] for batch in batches])
            for name in first.annotations
        }
        return Batch(**arrays, annotations=annotations)


class Task(Spec):
    """A generator of books. Its fields are the options that a level may set."""

    # A running task has an empty book and a label at every position. Its prize is for one label.
    running: ClassVar[bool] = False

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

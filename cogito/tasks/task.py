"""The contract of a task, and the separate, repeatable streams of books that one gives."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from cogito.config.plugins import load_class
from cogito.specs.base import Spec, fingerprint
from cogito.specs.gate import TaskSpec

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
    # For training and probes only, each (books, questions, tokens), with -1 where there is none.
    annotations: dict[str, Tokens] = field(default_factory=dict)
    # By name, what a student may be taught to write before its answer: (books, questions, tokens).
    traces: dict[str, Tokens] = field(default_factory=dict)
    # For probes only, each (books, questions). `start` and `stop` say where the evidence is.
    traits: dict[str, Tokens] = field(default_factory=dict)
    twins: Tokens | None = None  # the books, with the evidence removed

    def take(self, books: slice) -> "Batch":
        def take(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: take(value) for name, value in part.items()}
            return None if part is None else part[books]

        return Batch(**take(vars(self)))

    def relabelled(self, labels: Tokens) -> "Batch":
        """Of the annotations, only `trace` holds tokens."""

        def named(tokens: Any) -> Any:
            return None if tokens is None else np.append(labels, -1)[tokens]

        parts = {
            key: named(getattr(self, key)) for key in ("books", "questions", "answers", "twins")
        }
        trace = {name: named(x) for name, x in self.annotations.items() if name == "trace"}
        traces = {name: named(x) for name, x in self.traces.items()}
        return replace(self, **parts, annotations=self.annotations | trace, traces=traces)

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        def join(parts: list[Any]) -> Any:
            if isinstance(parts[0], dict):
                return {name: join([part[name] for part in parts]) for name in parts[0]}
            return parts[0] if parts[0] is None or len(parts) == 1 else np.concatenate(parts)

        return Batch(**join([vars(batch) for batch in batches]))


class Task(Spec):
    """A generator of books. Its fields are the options that a level may set."""

    model_config = ConfigDict(validate_default=False)  # a user's defaults are taken as written

    # A running task has an empty book and a label at every position. Its prize is for one label.
    running: ClassVar[bool] = False
    # Natural text can be guessed above `chance` without the book, so it has no leak test, and a
    # level of it can only be reported.
    guessable: ClassVar[bool] = False
    # A part of its answers can be guessed, so a leak is a score halfway from floor to pass line.
    predictable: ClassVar[bool] = False
    # It is judged by its loss against the controls'. The trait `far` marks some of its answers.
    by_loss: ClassVar[bool] = False
    reads_corpus: ClassVar[bool] = False  # it is given the hash of --corpus, as `corpus`
    relabelled: ClassVar[bool] = True  # each seed may swap the names of its tokens

    def on_stream(self, name: str) -> Self:
        """The task for one stream, if its streams need more than different seeds to be apart."""
        return self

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

    @property
    def whole(self) -> int:
        """The same for a level, if the curriculum's shorter books hold fewer facts."""
        return self.shortest

    @property
    def words(self) -> tuple[str, ...]:
        """How each token is spelled, for a pretrained model and for reports. Optional."""
        return ()

    @property
    def bytes_a_token(self) -> float:
        return 1

    def load_bits(self, length: int) -> float:
        """What a writer must keep of a book of this length. Optional, for a level's `capacity`."""
        return 0

    def asking(self, questions: int) -> dict[str, Any]:
        """The options that give a book this many questions. Optional, for `stretch`."""
        return {}

    def shifted(self, tokens: int) -> dict[str, Any]:
        """Options that lengthen its parts by this much. Optional, for a loop's confirmations."""
        return {}

    def refusal(self, length: int) -> str | None:
        """Why it cannot set a book as long as this, if it cannot."""
        return None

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


BLOCK_TOKENS = 2**14


def relabelling(vocabulary: int, seed: int) -> Tokens:
    """What one seed calls each token. None keeps its own name."""
    order = Random(np.random.PCG64([vocabulary, seed])).permutation(vocabulary)
    return np.roll(order, 1)[order.argsort()]


class Stream:
    """Books that depend only on the task, the stream's name, the seed and their own place.

    With `relabel`, which is the size of the student's vocabulary, they are in the seed's labels.
    """

    def __init__(self, spec: TaskSpec, name: str, seed: int, relabel: int = 0) -> None:
        self._labels = relabelling(relabel, seed) if relabel else None
        self.task: Task = load_class(spec.code)(**spec.options).on_stream(name)
        # A registered name seeds the books in the form of a class's: next-token as NextToken.
        task = spec.code.name if spec.code.main else spec.code.name.title().replace("-", "")
        self._entropy = int(fingerprint(task, spec.options, name, seed), 16)

    def batch(self, index: int, count: int, length: int) -> Batch:
        random = Random(np.random.PCG64([self._entropy, length, index]))
        batch = self.task.generate(random, count, length)
        return batch if self._labels is None else batch.relabelled(self._labels)

    def spelled(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """The task's words, by label."""
        if self._labels is None or not words:
            return words
        return tuple(words[token] if token < len(words) else "" for token in self._labels.argsort())

    def blocks(
        self, books: int, length: int, tokens: int = BLOCK_TOKENS, draw: int = 0
    ) -> Iterator[Batch]:
        """The stream's first books, about this many tokens at a time. They are the same books for
        any number of tokens. Each `draw` gives others."""
        block = max(1, BLOCK_TOKENS // length)
        counts = list(
            enumerate((min(block, books - n) for n in range(0, books, block)), draw << 20)
        )
        group = max(1, tokens // (block * length))
        for first in range(0, len(counts), group):
            yield Batch.join([self.batch(*x, length) for x in counts[first : first + group]])

"""LedgerBench: chains of statements, interleaved, each of which builds on its chain's last result.

A statement is a name, a source and a constant, such as `e b 3` for e = b + 3. Names run through the
alphabet from a random start. Every chain in a book is as deep as the one that is asked for, but for
one that takes up the statements left over. Each rule is a Latin square, so answers are uniform, and
changing any ancestor's constant changes the answer.

The trace `steps` works out every statement in turn (`b e = 6`) and then asks again (`e ? =`).
The trace `recopied` also restates the result that each step uses (`b 3 e = 6`).
A result that may not be written is `_` in both, so it has to be carried in the student's state.
"""

import math
import string
from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field, model_validator

from cogito.specs.base import KeyFault, Share, omitted
from cogito.tasks.task import Batch, Random, Task, Tokens

WORDS = (*string.digits, *string.ascii_letters, "_", "=", "?", ";")
FIRST_NAME, NAMES = len(string.digits), len(string.ascii_letters)
NOTHING, EQUALS, ASK, FILLER = range(FIRST_NAME + NAMES, len(WORDS))
STATEMENT = 3


class LedgerTask(Task):
    """`depth` counts the results that the answer relies on. With `fewest`, it varies by book."""

    in_place: ClassVar[bool] = False  # a statement is a label, a register and a constant

    modulus: int = Field(default=7, ge=2, le=FIRST_NAME)
    statements: int = Field(default=26, ge=2, le=NAMES)
    depth: int = Field(default=12, ge=1)
    fewest: int | None = Field(default=None, ge=1)
    written: Share = omitted(1)  # of the names, evenly spread: those whose results a trace shows

    @model_validator(mode="after")
    def _fits(self) -> "LedgerTask":
        if self.depth >= self.statements:
            raise KeyFault(("depth",), f"it needs {self.depth + 1} statements. Raise statements.")
        if self.least > self.depth:
            raise KeyFault(("fewest",), f"it is more than depth. Make it at most {self.depth}.")
        if self.in_place and self.statements + -(-self.statements // (self.least + 1)) > NAMES:
            raise KeyFault(("statements",), f"labels and registers share {NAMES} names. Lower it.")
        return self

    @abstractmethod
    def rule(self) -> Tokens:
        """(value, constant): the next value."""

    @cached_property
    def table(self) -> Tokens:
        return self.rule()

    @property
    def least(self) -> int:
        return self.fewest or self.depth

    @property
    def vocabulary(self) -> int:
        return len(WORDS)

    @property
    def words(self) -> tuple[str, ...]:
        return WORDS

    @property
    def prize_bits(self) -> float:
        return math.log2(self.modulus)

    @property
    def chance(self) -> float:
        return 1 / self.modulus

    @property
    def shortest(self) -> int:
        return STATEMENT * (self.least + 1)

    @property
    def whole(self) -> int:
        return STATEMENT * self.statements

    def generate(self, random: Random, count: int, length: int) -> Batch:
        number, rows = min(self.statements, length // STATEMENT), np.arange(count)[:, None]
        order = np.arange(number)
        depth = random.randint(self.least, min(self.depth, number - 1) + 1, (count, 1), np.int64)
        chains = random.random_sample((count, number)).argsort(axis=1, kind="stable") // (depth + 1)
        same = (chains[:, :, None] == chains[:, None]) & (order < order[:, None])
        parents = np.where(same, order, -1).max(axis=2)
        chosen = chains == (random.random_sample((count, 1)) * (number // (depth + 1))).astype(int)
        root, asked = chosen.argmax(axis=1)[:, None], (chosen * order).argmax(axis=1)[:, None]

        first = random.randint(NAMES, size=(count, 1), dtype=np.int64)
        labels = FIRST_NAME + (first + order) % NAMES
        constants = random.randint(self.modulus, size=(count, number), dtype=np.int64)
        values = self._work_out(parents, constants)[:, :-1]
        if self.in_place:
            names = FIRST_NAME + (first + number + chains) % NAMES
            leads, said = labels, (labels, names, constants)
        else:
            names, leads = labels, np.where(parents < 0, NOTHING, labels[rows, parents])
            said = (*self.sides(random, names, leads), constants)

        gaps = random.randint(length - STATEMENT * number + 1, size=(count, number), dtype=np.int64)
        starts = np.sort(gaps) + STATEMENT * order
        books = np.full((count, length), FILLER)
        books[rows[..., None], starts[..., None] + np.arange(STATEMENT)] = np.stack(said, axis=-1)

        name, used = names[rows, asked], np.where(parents < 0, -1, values[rows, parents])
        ending = _row(ASK, name, EQUALS) if self.in_place else _row(name, ASK, EQUALS)
        public = np.diff(np.floor(np.arange(NAMES + 1) * self.written)) > 0
        shown = np.where(public[labels - FIRST_NAME], values, NOTHING)
        restated = np.where(used < 0, NOTHING, shown[rows, parents])
        source = (leads, names) if self.in_place else (leads,)
        traces = {
            "steps": _row(leads, names, EQUALS, shown),
            "recopied": _row(*source, restated, names, EQUALS, shown),
        }
        # Each is set beside the question and the `steps` trace.
        annotations = {
            "result": _row(-1, -1, -1, values),
            "needed": _row(-1, -1, used, -1),
            "waited": _row(-1, -1, np.where(parents < 0, -1, order - parents - 1), -1),
        }
        return Batch(
            books,
            _row(ASK, name),
            values[rows, asked, None],
            starts[rows, root] / length,
            annotations={
                key: np.pad(x, ((0, 0), (0, 0), (2, ending.shape[2])), constant_values=-1)
                for key, x in annotations.items()
            },
            traces={key: np.concatenate([x, ending], axis=2) for key, x in traces.items()},
            traits={"depth": depth, "distance": length - starts[rows, root]},
        )

    def sides(self, random: Random, names: Tokens, sources: Tokens) -> tuple[Tokens, Tokens]:
        """The order in which a statement gives its two names."""
        return names, sources

    def _work_out(self, parents: Tokens, constants: Tokens) -> Tokens:
        """Each statement's value. A last column of zeros stands for having no parent."""
        values, rows = np.pad(np.zeros_like(constants), ((0, 0), (0, 1))), np.arange(len(parents))
        for at in range(parents.shape[1]):
            values[:, at] = self.table[values[rows, parents[:, at]], constants[:, at]]
        return values

    def _parse(self, books: Tokens, questions: Tokens) -> tuple[Tokens, Tokens, Tokens]:
        """Each statement's parent and constant, and the last statement of the name asked for."""
        said = books[books != FILLER].reshape(len(books), -1, STATEMENT)
        rows, order = np.arange(len(books)), np.arange(said.shape[1])
        latest, parents = np.full((len(books), len(WORDS)), -1), np.empty_like(said[..., 0])
        for at, (left, right, _) in zip(order, said.transpose(1, 2, 0), strict=True):
            unknown = (latest[rows, left] < 0) & (left != NOTHING) & (not self.in_place)
            name, source = np.where(unknown, left, right), np.where(unknown, right, left)
            parents[:, at] = latest[rows, name if self.in_place else source]
            latest[rows, name] = at
        return parents, said[..., 2], latest[rows[:, None], questions[..., 1]]

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        parents, constants, asked = self._parse(books, questions)
        return np.take_along_axis(self._work_out(parents, constants), asked, axis=1)[..., None]

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        parents, constants, asked = self._parse(books, questions)
        rows, order = np.arange(len(books))[:, None], np.arange(parents.shape[1])
        values, root = self._work_out(parents, constants), asked
        for _ in order:
            root = np.where(parents[rows, root] < 0, root, parents[rows, root])
        ends = ~(parents[:, :, None] == order).any(axis=1)
        any_end = (ends * Random(0).random_sample(ends.shape)).argmax(axis=1)[:, None]
        rootless = self._work_out(np.where(parents == root, -1, parents), constants)
        as_one = self._work_out(np.broadcast_to(order - 1, parents.shape), constants)
        guesses = {
            "the chain's first value": values[rows, root],
            "its last step alone": self.table[0, constants[rows, asked]],
            "all but its first step": rootless[rows, asked],
            "the book as one chain": as_one[:, -2:-1],
            "the last result": values[:, -2:-1],
            "any one chain's result": values[rows, any_end],
        }
        return {name: guess[..., None] for name, guess in guesses.items()}


def _row(*columns: Tokens | int) -> Tokens:
    """Interleave (books, steps) columns into (books, 1, tokens)."""
    stacked = np.stack(np.broadcast_arrays(*columns), axis=-1)
    return stacked.reshape(len(stacked), 1, -1)


class Arithmetic(LedgerTask):
    """`e b 3` is e = b + 3."""

    def rule(self) -> Tokens:
        numbers = np.arange(self.modulus)
        return (numbers[:, None] + numbers) % self.modulus


class Substitution(LedgerTask):
    """`e b 3` is b's symbol rewritten by the third of a fixed set of rules, whose order matters."""

    def rule(self) -> Tokens:
        symbols, rules, results = (Random(seed).permutation(self.modulus) for seed in range(3))
        return results[(symbols[:, None] + rules) % self.modulus]


class Constraints(LedgerTask):
    """`e b 3` and `b e 3` both say that e + b = 3. The unknown is whichever has no value yet."""

    def rule(self) -> Tokens:
        numbers = np.arange(self.modulus)
        return (numbers - numbers[:, None]) % self.modulus

    def sides(self, random: Random, names: Tokens, sources: Tokens) -> tuple[Tokens, Tokens]:
        swapped = random.random_sample(names.shape) < 0.5
        return np.where(swapped, sources, names), np.where(swapped, names, sources)


class Accumulator(Arithmetic):
    """`k x 3` is line k, which adds 3 to the register x. Its step in a trace is `k x = 6`."""

    in_place = True

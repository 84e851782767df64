"""Multi-query associative recall, as zoology defines it (arXiv 2312.04927).

A sequence opens with key-value pairs, which are the book. In the rest, each key is asked once at a
power-law offset, and the top token there should be its value.
"""

import math

import numpy as np
from pydantic import Field, model_validator

from cogito.specs.base import KeyFault
from cogito.tasks.letters import value_of
from cogito.tasks.task import Batch, Random, Task, Tokens

OFFSET_EXPONENT = -0.99
# A race draws a number for every choice. With more, repeats are rare, and are skipped instead.
MOST_RACERS = 2**14


class Mqar(Task):
    relabelled = False  # or it would not be the published task

    tokens: int = Field(default=256, ge=8, le=2**17)  # the size of the vocabulary
    pairs: int = Field(default=4, ge=2, le=4096)
    random_filler: bool = True

    @model_validator(mode="after")
    def _fits(self) -> "Mqar":
        most = self.tokens // 2 - 1
        if self.pairs > most:
            raise KeyFault(("pairs",), f"at most {most} fit. Raise tokens.")
        return self

    @property
    def vocabulary(self) -> int:
        return self.tokens

    @property
    def _values(self) -> int:
        return self.tokens - self.tokens // 2

    @property
    def prize_bits(self) -> float:
        return math.log2(math.perm(self._values, self.pairs))

    @property
    def chance(self) -> float:
        return 1 / self._values

    @property
    def shortest(self) -> int:
        return 4 * self.pairs

    def generate(self, random: Random, count: int, length: int) -> Batch:
        def distinct(weights: np.ndarray) -> Tokens:
            # An exponential race is a weighted draw without replacement.
            finish = random.standard_exponential((count, len(weights))) / weights
            first = finish.argpartition(self.pairs - 1, axis=1)[:, : self.pairs]
            return np.take_along_axis(first, np.take_along_axis(finish, first, 1).argsort(1), 1)

        def uniform(choices: int) -> Tokens:
            if choices <= MOST_RACERS:
                return distinct(np.ones(choices))
            drawn = random.randint(choices, size=(count, 2 * self.pairs + 16), dtype=np.int64)
            return np.array([list(dict.fromkeys(row))[: self.pairs] for row in drawn.tolist()])

        half, asked = self.tokens // 2, length - 2 * self.pairs
        keys, values = 1 + uniform(half - 1), half + uniform(self._values)
        positions = 2 * distinct(np.arange(1, asked // 2 + 1) ** OFFSET_EXPONENT)
        books = np.stack([keys, values], axis=-1).reshape(count, -1)
        filler = self.tokens if self.random_filler else 1
        questions = random.randint(filler, size=(count, asked), dtype=np.int64)
        np.put_along_axis(questions, positions, keys, axis=1)
        return Batch(
            books, questions[:, None], values[:, None], np.zeros((count, 1)), positions[:, None]
        )

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        keys, values = books[:, 0::2], books[:, 1::2]
        return value_of(questions[:, 0, :, None], keys[..., None], values[..., None]).mT

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        values = books[:, None, 1::2]
        # Earlier pairs tend to be asked earlier, so a place in the sequence hints at its value.
        in_turn = np.minimum(np.arange(questions.shape[2]) // 2, self.pairs - 1)
        return {
            "the first value": values[..., :1],
            "the last value": values[..., -1:],
            "the values in turn": values[..., in_turn],
        }

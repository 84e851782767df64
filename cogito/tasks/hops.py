"""The shuffled parallel chain, asked from every key that has enough facts after it."""

from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from cogito.specs.document import KeyFault
from cogito.tasks.chain import Chain
from cogito.tasks.letters import FACT, MOST_KEY_LETTERS, SPACE, key_blind, marked, place_of
from cogito.tasks.task import Batch, Random, Tokens

MOST_HOPS = 8


class Hops(Chain):
    """A question's first token says how many hops to take, and only the last value is the answer.

    With `fewest`, questions ask for any number from that to `hops`, which teaches the short way
    beside the long one. The curriculum's shorter books hold fewer chains.
    """

    letters: int = Field(default=3, ge=1, le=1024)
    key_letters: int = Field(default=3, ge=1, le=MOST_KEY_LETTERS)
    hops: int = Field(default=2, ge=1, le=MOST_HOPS)
    fewest: int | None = Field(default=None, ge=1)
    chains: int = Field(default=4, ge=2, le=64)
    run_on: int = Field(default=4, ge=0, le=1024)
    answer: Literal["end"] = "end"

    @model_validator(mode="after")
    def _ordered(self) -> "Hops":
        if (self.fewest or 0) > self.hops:
            raise KeyFault(("fewest",), f"it is more than hops. Make it at most {self.hops}.")
        return self

    @property
    def vocabulary(self) -> int:
        return SPACE + MOST_HOPS + 1

    @property
    def shortest(self) -> int:
        return min((self.hops + 1) * self.fact_length, self.whole)

    @property
    def whole(self) -> int:
        return self.facts * self.fact_length

    def generate(self, random: Random, count: int, length: int) -> Batch:
        facts = min(self.facts, length // self.fact_length)
        chains = max(1, self.chains * facts // self.facts)
        keys, values, lengths = self.draw_chains(random, count, chains, facts - chains * self.hops)
        books, depths = self.plant(random, marked(FACT, keys, values), length)
        left = np.repeat(lengths.cumsum(axis=1), lengths.ravel()).reshape(count, -1)
        asked = np.nonzero(left - np.arange(facts) >= self.hops)[1].reshape(count, -1)
        hops = random.randint(self.fewest or self.hops, self.hops + 1, asked.shape, np.int64)
        rows, last = np.arange(count)[:, None], asked + hops - 1
        questions = np.concatenate([SPACE + hops[..., None], keys[rows, asked]], axis=-1)
        waypoints = np.full((*asked.shape, self.hops, MOST_KEY_LETTERS), -1)
        for hop in range(self.hops):
            key = values[rows, asked + hop, -self.key_letters :]
            waypoints[:, :, hop, : self.key_letters] = np.where(hop < hops[..., None], key, -1)
        annotations = {"waypoints": waypoints.reshape(*asked.shape, -1)}
        return Batch(books, questions, values[rows, last], depths[rows, last], None, annotations)

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return self._after(books, questions, questions[..., 0] - SPACE)

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        keys, values = self.find(books, FACT)
        linked = place_of(values[..., -self.key_letters :], keys) >= 0
        guesses = key_blind(values)
        guesses |= key_blind(values[~linked].reshape(len(books), -1, self.letters), "sink")
        if (self.fewest or self.hops) > 1:
            guesses["one hop only"] = self._after(books, questions, np.ones_like(questions[..., 0]))
        return guesses

    def _after(self, books: Tokens, questions: Tokens, hops: Tokens) -> Tokens:
        path = np.stack(self._walk(questions[..., 1:], *self.find(books, FACT), self.hops))
        return np.take_along_axis(path, hops[None, ..., None] - 1, axis=0)[0]

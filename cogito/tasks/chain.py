"""Chains of facts, in which the last letters of each value are the key of the next fact."""

import math
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from cogito.specs.base import KeyFault
from cogito.tasks.letters import (
    ASK,
    FACT,
    LETTERS,
    MOST_KEY_LETTERS,
    SPACE,
    LetterTask,
    key_blind,
    marked,
    place_of,
    value_of,
    vote,
)
from cogito.tasks.task import Batch, Random, Tokens


class Chain(LetterTask):
    """Parallel chains, shuffled together. Each is asked for by its first key.

    The answer is every value on the way (`path`), or the one that is `hops` facts along (`end`).
    `run_on` more facts are dealt among the chains at random, so that an answer need be no sink.
    """

    letters: int = Field(default=8, ge=1, le=1024)
    hops: int = Field(default=4, ge=2, le=64)
    chains: int = Field(default=2, ge=1, le=64)
    run_on: int = Field(default=0, ge=0, le=1024)
    answer: Literal["path", "end"] = "path"

    @model_validator(mode="after")
    def _fits(self) -> "Chain":
        if (keys := self.facts + self.chains) > self.key_count:
            problem = f"the chains need {keys} keys, and there are {self.key_count}. Raise it."
            raise KeyFault(("key_letters",), problem)
        if self.letters < self.key_letters:
            raise KeyFault(("letters",), "a value ends in a key. Make it at least key_letters.")
        return self

    @property
    def facts(self) -> int:
        return self.chains * self.hops + self.run_on

    @property
    def shortest(self) -> int:
        return self.facts * self.fact_length

    @property
    def prize_bits(self) -> float:
        # No key comes twice, so the links carry a little less than 2 bits a letter.
        values = self.hops if self.answer == "path" else 1
        links = math.log2(math.perm(self.key_count - 1, values))
        return 2 * values * (self.letters - self.key_letters) + links

    @property
    def chance(self) -> float:
        link = self.key_count / LETTERS / (self.key_count - 1)
        return (
            (self.letters - self.key_letters) / LETTERS + self.key_letters * link
        ) / self.letters

    def draw_chains(
        self, random: Random, count: int, chains: int, run_on: int
    ) -> tuple[Tokens, Tokens, Tokens]:
        """The facts' keys and values, chain after chain, and the number of facts in each chain."""
        facts = chains * self.hops + run_on
        keys = self.draw_keys(random, count, facts + chains)
        keys, nowhere = keys[:, :facts], keys[:, facts:]
        links = np.roll(keys, -1, axis=1)
        dealt = random.randint(chains, size=(count, run_on, 1), dtype=np.int64)
        lengths = self.hops + (dealt == np.arange(chains)).sum(axis=1)
        links[np.arange(count)[:, None], lengths.cumsum(axis=1) - 1] = nowhere
        values = self.draw_values(random, count, facts)
        values[..., -self.key_letters :] = links
        return keys, values, lengths

    def generate(self, random: Random, count: int, length: int) -> Batch:
        keys, values, lengths = self.draw_chains(random, count, self.chains, self.run_on)
        books, depths = self.plant(random, marked(FACT, keys, values), length)
        starts, rows = lengths.cumsum(axis=1) - lengths, np.arange(count)[:, None]
        answers = self._answer([values[rows, starts + hop] for hop in range(self.hops)])
        last = depths[rows, starts + self.hops - 1]
        return Batch(books, marked(ASK, keys[rows, starts]), answers, last)

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return self._answer(self._walk(questions[..., 1:], *self.find(books, FACT), self.hops))

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        keys, values = self.find(books, FACT)
        links = values[..., -self.key_letters :]
        sources = keys[place_of(keys, links) < 0].reshape(len(books), self.chains, -1)
        sinks = values[place_of(links, keys) < 0].reshape(len(books), self.chains, -1)
        guesses = key_blind(self._answer(self._walk(sources, keys, values, self.hops)), "chain")
        first = value_of(questions[..., 1:], keys, values)
        blind = np.broadcast_to(vote(values), first.shape)
        guesses["one hop only"] = self._answer([first, *[blind] * (self.hops - 1)])
        for name, value in (key_blind(values) | key_blind(sinks, "sink")).items():
            guesses[name] = self._answer([value] * self.hops)
        return guesses

    def _walk(self, start: Tokens, keys: Tokens, values: Tokens, hops: int) -> list[Tokens]:
        path = [value_of(start, keys, values)]
        while len(path) < hops:
            path.append(value_of(path[-1][..., -self.key_letters :], keys, values))
        return path

    def _answer(self, path: list[Tokens]) -> Tokens:
        return np.concatenate(path, axis=-1) if self.answer == "path" else path[-1]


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

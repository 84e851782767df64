"""Skills of a layer with a state, after MAD (arXiv 2403.17844), RULER and BABILong.

Keys, values and filler have tokens of their own, and nothing else is marked.
"""

import math
import re
from typing import ClassVar

import numpy as np
from pydantic import Field

from cogito.tasks.letters import key_blind, permutations
from cogito.tasks.quote import occurs_once
from cogito.tasks.task import Batch, Random, Task, Tokens

SYMBOLS = 16  # of each kind
VALUES, KEYS, FILLER = range(0, 3 * SYMBOLS, SYMBOLS)  # the first token of each
PAIR = re.compile(rb"([\x10-\x1f]+)([\x00-\x0f]+)")  # keys, and then values


def _symbols(random: Random, *shape: int) -> Tokens:
    return random.randint(SYMBOLS, size=shape, dtype=np.int64)


def _scattered(random: Random, books: Tokens, items: Tokens) -> Tokens:
    """Put (books, items, tokens) into the books, in order, and give where each starts."""
    count, number, size = items.shape
    gaps = random.randint(books.shape[1] - number * size + 1, size=(count, number), dtype=np.int64)
    starts = np.sort(gaps) + size * np.arange(number)
    books[np.arange(count)[:, None, None], starts[..., None] + np.arange(size)] = items
    return starts


class Skill(Task):
    @property
    def vocabulary(self) -> int:
        return FILLER + SYMBOLS

    @property
    def chance(self) -> float:
        return 1 / SYMBOLS

    @property
    def prize_bits(self) -> float:
        return math.log2(SYMBOLS)


class NoisyRecall(Skill):
    """Pairs of a key and a value stand among noise, and every key is asked for."""

    every_value: ClassVar[bool] = False

    keys: int = Field(default=16, ge=2, le=SYMBOLS)

    @property
    def uses(self) -> int:
        """Of each key."""
        return 1

    @property
    def shortest(self) -> int:
        return 4 * self.uses

    @property
    def whole(self) -> int:
        return 2 * self.keys * self.uses

    def generate(self, random: Random, count: int, length: int) -> Batch:
        asked = min(self.keys, length // (2 * self.uses))
        keys = KEYS + permutations(random, count, SYMBOLS)[:, :asked]
        owners = permutations(random, count, asked * self.uses) % asked
        values, books = _symbols(random, *owners.shape), FILLER + _symbols(random, count, length)
        pairs = np.stack([np.take_along_axis(keys, owners, 1), values], axis=-1)
        starts = _scattered(random, books, pairs)
        turns = owners.argsort(axis=1, kind="stable").reshape(count, asked, self.uses)
        rows = np.arange(count)[:, None, None]
        answers = values[rows, turns if self.every_value else turns[..., -1:]]
        return Batch(books, keys[..., None], answers, starts[rows, turns][..., -1] / length)

    def _values(self, books: Tokens, questions: Tokens) -> Tokens:
        """(books, questions, uses), in the book's order."""
        rows, _, places = np.nonzero(books[:, None] == questions)
        return books[rows, places + 1].reshape(*questions.shape[:2], -1)

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return self._values(books, questions)[..., 0 if self.every_value else -1 :]

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        guesses = key_blind(books[books < KEYS].reshape(len(books), -1, 1), "value")
        if self.uses > 1:
            own = self._values(books, questions)
            turn = Random(0).randint(self.uses, size=(*own.shape[:2], 1))
            guesses["the key's first value"] = own[..., :1]
            guesses["any one of the key's values"] = np.take_along_axis(own, turn, 2)
        return guesses


class LatestValue(NoisyRecall):
    """Each key is given several values, of which the last holds."""

    keys: int = Field(default=8, ge=2, le=SYMBOLS)
    values: int = Field(default=3, ge=2, le=64)

    @property
    def uses(self) -> int:
        return self.values


class SeveralValues(LatestValue):
    """The answer is every value of the key, in order."""

    every_value = True

    keys: int = Field(default=4, ge=2, le=SYMBOLS)

    @property
    def prize_bits(self) -> float:
        return self.values * math.log2(SYMBOLS)


class FuzzyRecall(Skill):
    """The book is all pairs, whose keys and values each have from one token to `longest`.

    A question is filled out in front, and an answer behind, with a token of filler.
    """

    longest: int = Field(default=3, ge=2, le=8)
    questions: int = Field(default=8, ge=1, le=256)

    @property
    def prize_bits(self) -> float:
        return math.log2(self.longest) + (self.longest + 1) / 2 * math.log2(SYMBOLS)

    @property
    def chance(self) -> float:
        ended = np.arange(self.longest) / self.longest
        return float(np.maximum(ended, (1 - ended) / SYMBOLS).mean())

    @property
    def shortest(self) -> int:
        return 4 * self.longest

    def generate(self, random: Random, count: int, length: int) -> Batch:
        pairs, places = length // 2 + 1, np.arange(self.longest)
        sizes = 1 + random.randint(self.longest, size=(2, count, pairs, 1))
        keys, values = _symbols(random, 2, count, pairs, self.longest)
        keys = np.where(places[::-1] < sizes[0], KEYS + keys, FILLER)
        values = np.where(places < sizes[1], values, FILLER)
        text = np.concatenate([keys, values], axis=-1).reshape(count, -1)
        books = np.take_along_axis(text, (text == FILLER).argsort(1, kind="stable")[:, :length], 1)
        ends = sizes.sum(axis=(0, 3)).cumsum(axis=1)
        codes = (keys - KEYS) @ (SYMBOLS + 1) ** places
        unread = ends - sizes[1, ..., 0] >= length
        fit = occurs_once(np.where(unread, codes.max() + 1, codes)) & (ends < length)
        if not fit.any(axis=1).all():
            return self.generate(random, count, length)
        order = (random.random_sample(fit.shape) + ~fit).argsort(axis=1)
        asked = np.take_along_axis(order, np.arange(self.questions) % fit.sum(1)[:, None], 1)
        rows = np.arange(count)[:, None]
        return Batch(books, keys[rows, asked], values[rows, asked], ends[rows, asked] / length)

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        answers = np.full(questions.shape, FILLER)
        for book, asked, found in zip(books.tolist(), questions.tolist(), answers, strict=True):
            known = dict(PAIR.findall(bytes(book)))
            for key, answer in zip(asked, found, strict=True):
                value = known[bytes(key).lstrip(bytes([FILLER]))]
                answer[: len(value)] = list(value)
        return answers

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        return {"one key's value": self.oracle(books, questions[:, :1])}


class SelectiveCopy(Skill):
    """The answer is every token that is not a blank, in order."""

    letters: int = Field(default=16, ge=2, le=256)

    @property
    def prize_bits(self) -> float:
        return self.letters * math.log2(SYMBOLS)

    @property
    def shortest(self) -> int:
        return self.letters

    def generate(self, random: Random, count: int, length: int) -> Batch:
        books, letters = np.full((count, length), FILLER), _symbols(random, count, self.letters, 1)
        _scattered(random, books, letters)
        return Batch(books, np.full((count, 1, 1), KEYS), letters.mT, np.zeros((count, 1)))

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return books[books != FILLER].reshape(len(books), 1, -1)

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        letters = self.oracle(books, questions)
        return {
            "the book's start": books[:, None, : self.letters],
            "the letters, in no order": np.sort(letters),
            "the commonest letter": key_blind(letters.mT)["a vote among facts"],
        }


class Counting(Skill):
    """The book mixes two sets of symbols. A question names one, and its commonest is the answer."""

    lead: int = Field(default=2, ge=1, le=16)  # of its count over the next, at least

    @property
    def shortest(self) -> int:
        return 8 * self.lead

    def generate(self, random: Random, count: int, length: int) -> Batch:
        halves = _symbols(random, count, 2, (length + 1) // 2)
        # Other tokens give way to one symbol, until it leads by enough and no more.
        winners, spare = _symbols(random, count, 2, 1), length // 2
        for place in range(spare):
            counts = (halves[..., :spare, None] == np.arange(SYMBOLS)).sum(axis=2)
            own = np.take_along_axis(counts, winners, 2)[..., 0]
            np.put_along_axis(counts, winners, 0, 2)
            # An odd book's last token is not counted here, and may add one to another symbol.
            if not (behind := own < counts.max(axis=2) + self.lead + length % 2).any():
                break
            halves[..., place] = np.where(behind, winners[..., 0], halves[..., place])
        sets = np.array([VALUES, KEYS])[:, None]
        tokens = (halves + sets).reshape(count, -1)[:, :length]
        books = np.take_along_axis(tokens, permutations(random, count, length), 1)
        questions = np.broadcast_to(FILLER + np.arange(2)[:, None], winners.shape).copy()
        return Batch(books, questions, winners + sets, np.zeros((count, 2)))

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        counts = (books[..., None] == np.arange(FILLER)).sum(axis=1).reshape(len(books), 2, -1)
        sets = questions - FILLER
        return np.take_along_axis(counts.argmax(axis=2)[..., None], sets, 1) + SYMBOLS * sets

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        quarter = books.shape[1] // 4
        return {
            "only the first quarter": self.oracle(books[:, :quarter], questions),
            "only the last quarter": self.oracle(books[:, -quarter:], questions),
        }

"""Books of four letters with planted facts. A fact is a marker, a key and a value."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cogito.tasks.task import Random, Task, Tokens

LETTERS, MOST_KEY_LETTERS = 4, 6
FACT, ASK, DECOY, SPACE = range(LETTERS, LETTERS + 4)


class LetterTask(Task):
    letters: int = Field(default=32, ge=1, le=1024)
    key_letters: int = Field(default=2, ge=1, le=MOST_KEY_LETTERS)
    filler: Literal["random", "text"] = "random"

    @property
    def vocabulary(self) -> int:
        return SPACE + 1

    @property
    def prize_bits(self) -> float:
        return 2.0 * self.letters

    @property
    def chance(self) -> float:
        return 1 / LETTERS

    @property
    def fact_length(self) -> int:
        return 1 + self.key_letters + self.letters

    @property
    def key_count(self) -> int:
        return LETTERS**self.key_letters

    def shifted(self, tokens: int) -> dict[str, Any]:
        return {"key_letters": self.key_letters + tokens, "letters": self.letters + tokens}

    def draw_keys(self, random: Random, count: int, keys: int) -> Tokens:
        """(count, keys, key_letters), distinct within a book."""
        numbers = permutations(random, count, self.key_count)[:, :keys, None]
        return numbers // LETTERS ** np.arange(self.key_letters) % LETTERS

    def draw_values(self, random: Random, count: int, values: int) -> Tokens:
        return random.randint(LETTERS, size=(count, values, self.letters), dtype=np.int64)

    def draw_filler(self, random: Random, count: int, length: int) -> Tokens:
        if self.filler == "random":
            return random.randint(LETTERS, size=(count, length), dtype=np.uint8).astype(np.int64)
        words, frequencies = _lexicon()
        text = words[random.choice(len(words), count * length // 2 + 1, p=frequencies)]
        return text[text >= 0][: count * length].reshape(count, length).astype(np.int64)

    def plant(
        self, random: Random, facts: Tokens, length: int
    ) -> tuple[Tokens, NDArray[np.float64]]:
        """Books with each fact at a random place, in a random order, and each fact's depth."""
        count, number, size = facts.shape
        gaps = random.randint(length - number * size + 1, size=(count, number), dtype=np.int64)
        starts = np.sort(gaps) + size * np.arange(number)
        starts = np.take_along_axis(starts, permutations(random, count, number), axis=1)
        books = self.draw_filler(random, count, length)
        books[np.arange(count)[:, None, None], starts[..., None] + np.arange(size)] = facts
        return books, starts / max(length - size, 1)

    def evidence(self, depths: NDArray[np.float64], length: int) -> dict[str, Tokens]:
        """Where the facts at these depths start and stop."""
        start = np.rint(depths * (length - self.fact_length)).astype(np.int64)
        return {"start": start, "stop": start + self.fact_length}

    def find(self, books: Tokens, *markers: int) -> tuple[Tokens, Tokens]:
        """The keys and the values behind these markers, in the book's order."""
        marked = np.logical_or.reduce([books == marker for marker in markers])
        rows, starts = np.nonzero(marked)
        facts = books[rows[:, None], starts[:, None] + np.arange(1, self.fact_length)]
        facts = facts.reshape(len(books), -1, self.fact_length - 1)
        return facts[..., : self.key_letters], facts[..., self.key_letters :]

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return value_of(questions[..., 1:], *self.find(books, FACT))


def marked(marker: int, *parts: Tokens) -> Tokens:
    return np.concatenate([np.full_like(parts[0][..., :1], marker), *parts], axis=-1)


def permutations(random: Random, count: int, size: int) -> Tokens:
    return random.random_sample((count, size)).argsort(axis=1, kind="stable")


def matches(wanted: Tokens, keys: Tokens) -> NDArray[np.bool_]:
    """(books, wanted, keys)"""
    return (wanted[:, :, None] == keys[:, None]).all(axis=-1)


def place_of(wanted: Tokens, keys: Tokens) -> Tokens:
    """(books, wanted): where each first stands among its book's keys, or else -1."""
    base = int(max(wanted.max(), keys.max())) + 1
    digits, books = base ** np.arange(keys.shape[-1]), np.arange(len(keys))[:, None]
    sought, known = (x @ digits + books * base ** len(digits) for x in (wanted, keys))
    order = known.ravel().argsort(kind="stable")
    found = order[known.ravel()[order].searchsorted(sought).clip(max=len(order) - 1)]
    return np.where(known.ravel()[found] == sought, found % keys.shape[1], -1)


def value_of(wanted: Tokens, keys: Tokens, values: Tokens) -> Tokens:
    return np.take_along_axis(values, place_of(wanted, keys).clip(0)[..., None], axis=1)


def vote(values: Tokens) -> Tokens:
    """The commonest letter at each place among (books, values, letters), as one value."""
    letters = np.unique(values)
    return letters[(values[..., None] == letters).sum(axis=1, keepdims=True).argmax(axis=-1)]


def key_blind(values: Tokens, noun: str = "fact") -> dict[str, Tokens]:
    """What can be guessed from the candidates in the book's order, without the question."""
    pick = Random(0).randint(values.shape[1], size=(len(values), 1, 1), dtype=np.int64)
    return {
        f"the first {noun}": values[:, :1],
        f"the last {noun}": values[:, -1:],
        f"any one {noun}": np.take_along_axis(values, pick, axis=1),
        f"a vote among {noun}s": vote(values),
    }


@cache
def _lexicon() -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """256 words of 1 to 7 letters and a space, padded with -1, with Zipf's frequencies."""
    random = Random(0)
    words = random.randint(LETTERS, size=(256, 8), dtype=np.int8)
    ends, places = np.sort(random.randint(1, 8, size=256, dtype=np.int64))[:, None], np.arange(8)
    words[places == ends], words[places > ends] = SPACE, -1
    weights = 1 / np.arange(1, 257)
    return words, weights / weights.sum()

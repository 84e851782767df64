"""Facts behind a marker: copy one from the start, find one anywhere, or tell several apart."""

from typing import Any

import numpy as np
from pydantic import Field, model_validator

from cogito.specs.base import KeyFault
from cogito.tasks.letters import ASK, DECOY, FACT, LETTERS, LetterTask, key_blind, marked
from cogito.tasks.task import Batch, Random, Tokens


class Copy(LetterTask):
    """The fact opens the book, so it must be carried but need not be found."""

    @property
    def shortest(self) -> int:
        return self.fact_length

    def generate(self, random: Random, count: int, length: int) -> Batch:
        keys, values = self.draw_keys(random, count, 1), self.draw_values(random, count, 1)
        books = self.draw_filler(random, count, length)
        books[:, : self.fact_length] = marked(FACT, keys, values)[:, 0]
        return Batch(books, marked(ASK, keys), values, np.zeros((count, 1)))

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        return _unsearched(books, self.letters)


class Lookup(LetterTask):
    """The fact is anywhere. A decoy has the same key and another value, behind another marker."""

    decoy: bool = False

    @property
    def shortest(self) -> int:
        return self.fact_length * (1 + self.decoy)

    def generate(self, random: Random, count: int, length: int) -> Batch:
        keys, values = self.draw_keys(random, count, 1), self.draw_values(random, count, 1)
        facts = marked(FACT, keys, values)
        if self.decoy:
            decoys = marked(DECOY, keys, self.draw_values(random, count, 1))
            facts = np.concatenate([facts, decoys], axis=1)
        books, depths = self.plant(random, facts, length)
        depths = depths[:, :1]
        return Batch(books, marked(ASK, keys), values, depths, traits=self.evidence(depths, length))

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        guesses = _unsearched(books, self.letters)
        guesses["the book's start"] = books[:, None, 1 + self.key_letters : self.fact_length]
        return guesses | (key_blind(self.find(books, FACT, DECOY)[1]) if self.decoy else {})


def _unsearched(books: Tokens, letters: int) -> dict[str, Tokens]:
    commonest = np.array([np.bincount(book)[:LETTERS].argmax() for book in books])
    return {
        "the book's end": books[:, None, -letters:],
        "the commonest letter": commonest[:, None, None],
    }


class Keyed(LetterTask):
    """Every fact is asked for, each in a question of its own."""

    letters: int = Field(default=8, ge=1, le=1024)
    facts: int = Field(default=4, ge=2, le=4096)

    @model_validator(mode="after")
    def _enough_keys(self) -> "Keyed":
        if self.facts > self.key_count:
            raise KeyFault(("facts",), f"there are only {self.key_count} keys. Raise key_letters.")
        return self

    def asking(self, questions: int) -> dict[str, Any]:
        return {"facts": questions}

    @property
    def shortest(self) -> int:
        return self.facts * self.fact_length

    def generate(self, random: Random, count: int, length: int) -> Batch:
        keys = self.draw_keys(random, count, self.facts)
        values = self.draw_values(random, count, self.facts)
        books, depths = self.plant(random, marked(FACT, keys, values), length)
        return Batch(books, marked(ASK, keys), values, depths, traits=self.evidence(depths, length))

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        return key_blind(self.find(books, FACT)[1])

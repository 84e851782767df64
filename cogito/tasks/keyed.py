"""Keyed recall: several facts behind one marker, told apart only by their keys."""

from pydantic import Field, model_validator

from cogito.specs.document import KeyFault
from cogito.tasks.letters import ASK, FACT, LetterTask, key_blind, marked
from cogito.tasks.task import Batch, Random, Tokens


class Keyed(LetterTask):
    """Every fact is asked for, each in a question of its own."""

    letters: int = Field(default=8, ge=1, le=1024)
    facts: int = Field(default=4, ge=2, le=4096)

    @model_validator(mode="after")
    def _enough_keys(self) -> "Keyed":
        if self.facts > self.key_count:
            raise KeyFault(("facts",), f"there are only {self.key_count} keys. Raise key_letters.")
        return self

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

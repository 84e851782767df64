"""Quote the user's own text, in which nothing is planted or marked."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from cogito.specs.gate import FINAL, SELECTION
from cogito.tasks.ngrams import likeliest
from cogito.tasks.prose import CorpusTask
from cogito.tasks.quote import Quoting
from cogito.tasks.task import Batch, Random, Tokens

NEAR, GUESSED_FROM = 5, 6  # characters
ROOM = 4  # cues' lengths of a training book for each near miss that is copied into it


class ProseQuote(Quoting, CorpusTask):
    """A twin is another passage.

    A long book has many places that end as a cue does, and a short one has few. So in training,
    some phrases of a book are copied to other places in it.
    """

    predictable = True

    cue: int = Field(default=16, ge=1, le=32)
    letters: int = Field(default=8, ge=1, le=256)

    @property
    def prize_bits(self) -> float:
        """What the answer takes as tokens. Its entropy is not known."""
        return self.letters * math.log2(self.vocabulary)

    @property
    def chance(self) -> float:
        return 1 / self.vocabulary

    def refusal(self, length: int) -> str | None:
        sizes = [len(self.text.part(name)) for name in (SELECTION, FINAL) if self.corpus]
        if length <= min(sizes, default=length):
            return None
        return (
            f"a book of {length:,} tokens would repeat itself, since the corpus has only "
            f"{min(sizes):,} in its {SELECTION} part, which is a tenth of it. Give more text."
        )

    def _near(self, length: int) -> int:
        return self.tokens_for(NEAR)

    def _books(self, random: Random, count: int, length: int) -> Tokens:
        books = self.passages(self.anywhere(random, count), length)
        copies = min(round(self.near_misses * self.questions), length // (ROOM * self.cue))
        for book in (book for book in books for _ in range(copies)):
            size = random.randint(min(self._near(length), self.cue - 1), self.cue)
            source, target = random.randint(length - size, size=2)
            book[target : target + size] = book[source : source + size].copy()
        return books

    def generate(self, random: Random, count: int, length: int) -> Batch:
        batch = super().generate(random, count, length)
        return replace(batch, twins=self.passages(self.anywhere(random, count), length))

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        assert self.corpus
        text, longest = questions, min(self.tokens_for(GUESSED_FROM), self.cue)
        for _ in range(self.letters):
            text = np.concatenate([text, likeliest(self.corpus, text, longest)[..., None]], axis=-1)
        usual = {"what usually follows in the corpus": text[..., self.cue :]}
        return super().shortcuts(books, questions) | usual

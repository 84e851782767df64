"""Quote the user's own text, in which nothing is planted or marked."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field

from cogito.specs.base import InputError
from cogito.specs.gate import TRAINING
from cogito.tasks.ngrams import likeliest
from cogito.tasks.prose import CorpusTask
from cogito.tasks.quote import Places, Quoting
from cogito.tasks.task import Batch, Random, Tokens

NEAR, GUESSED_FROM = 5, 6  # characters
ROOM = 4  # cues' lengths of a training book for each near miss that is copied into it


class ProseQuote(Quoting, CorpusTask):
    """A twin is training text. A book that is longer than its stream's part of the corpus is
    filled out with training text, which is never asked for.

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

    def _near(self, length: int) -> int:
        return self.tokens_for(NEAR)

    def _books(self, random: Random, count: int, length: int) -> tuple[Tokens, Places]:
        own = min(length, len(self.text.part(self._stream)))
        books = self.passages(self.anywhere(random, count), own)
        copies = min(round(self.near_misses * self.questions), own // (ROOM * self.cue))
        for book in (book for book in books for _ in range(copies)):
            size = random.randint(min(self._near(length), self.cue - 1), self.cue)
            source, target = random.randint(own - size, size=2)
            book[target : target + size] = book[source : source + size].copy()
        if own == length:
            return books, True
        if self._stream == TRAINING:
            raise InputError(
                f"a training book of {length:,} tokens would repeat itself, since the corpus has "
                f"only {own:,} to train on. Give more text."
            )
        filler = np.resize(self.text.part(TRAINING), length - own)
        starts = random.randint(length - own + 1, size=count)
        books = np.stack(
            [
                np.concatenate([filler[:n], x, filler[n:]])
                for n, x in zip(starts, books, strict=True)
            ]
        )
        within = np.arange(length - self.cue - self.letters + 1) - starts[:, None]
        return books, (within >= 0) & (within <= own - self.cue - self.letters)

    def generate(self, random: Random, count: int, length: int) -> Batch:
        batch = super().generate(random, count, length)
        return replace(batch, twins=self.elsewhere(random, count, length))

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        assert self.corpus
        text, longest = questions, min(self.tokens_for(GUESSED_FROM), self.cue)
        for _ in range(self.letters):
            text = np.concatenate([text, likeliest(self.corpus, text, longest)[..., None]], axis=-1)
        usual = {"what usually follows in the corpus": text[..., self.cue :]}
        return super().shortcuts(books, questions) | usual

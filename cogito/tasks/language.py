"""Ordinary next-token prediction on the user's own text, with the earlier text as the book."""

import math

import numpy as np
from pydantic import Field, model_validator

from cogito.specs.base import KeyFault
from cogito.specs.gate import TRAINING
from cogito.tasks.ngrams import ngrams
from cogito.tasks.prose import CorpusTask
from cogito.tasks.repeats import run_hashes
from cogito.tasks.task import Batch, Random, Tokens

UNUSUAL = 0.25  # of a cue's uses in the training part, at most, go on with the same token


class Language(CorpusTask):
    """The question is the window of text after the book, and each of its next tokens is an answer.

    The first `lead` are left out, so that every arm has the last few words. A token's evidence is
    far if it follows the same cue in the book, does not earlier in the window, and is unusual after
    that cue. A twin is another passage.
    """

    guessable = by_loss = True

    window: int = Field(default=128, ge=2, le=4096)  # tokens
    lead: int = Field(default=16, ge=1, le=4096)  # tokens
    cue: int = Field(default=4, ge=1, le=64)  # characters

    @model_validator(mode="after")
    def _fits(self) -> "Language":
        if self.lead >= self.window:
            raise KeyFault(("lead",), "it leaves nothing to score. Make it less than `window`.")
        return self

    @property
    def prize_bits(self) -> float:
        """What the answers take as tokens. Their entropy is not known."""
        return (self.window - self.lead) * math.log2(self.vocabulary)

    @property
    def chance(self) -> float:
        return 1 / self.vocabulary

    @property
    def shortest(self) -> int:
        return self.window + self.lead + 1

    def generate(self, random: Random, count: int, length: int) -> Batch:
        text, cut = self.passages(self.anywhere(random, count), length), length - self.window
        answers = text[:, None, cut + self.lead :]
        positions = np.tile(np.arange(self.lead - 1, self.window - 1), (count, 1, 1))
        return Batch(
            text[:, :cut],
            text[:, None, cut:],
            answers,
            np.zeros((count, 1)),
            positions,
            traits={} if self._stream == TRAINING else {"far": self._far(text, cut)},
            twins=self.passages(self.anywhere(random, count), cut),
        )

    def _far(self, text: Tokens, cut: int) -> Tokens:
        assert self.corpus
        cue = min(self.tokens_for(self.cue), self.lead)
        books, local = (run_hashes(x, cue + 1) for x in (text[:, :cut], text[:, cut:]))
        before = np.tril(local[:, :, None] == local[:, None], -1).any(axis=2)
        far = np.array([np.isin(*pair) for pair in zip(local, books, strict=True)]) & ~before
        cues = ngrams(self.corpus, cue).find(text[:, cut:-1])[0]
        far &= ngrams(self.corpus, cue + 1).find(text[:, cut:])[0] <= UNUSUAL * cues
        return far[:, None, self.lead - cue :].astype(np.int64)

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        """Each answer stands next in the question."""
        return np.roll(questions, -1, axis=2)

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        assert self.corpus
        return {"what usually follows the token": ngrams(self.corpus, 1).find(questions)[1]}

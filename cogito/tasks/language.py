"""Ordinary next-token prediction on the user's own text, with the earlier text as the book."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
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
    that cue. A twin is training text.
    """

    guessable = by_loss = True

    window: int = Field(default=128, ge=2, le=4096)  # tokens
    lead: int = Field(default=16, ge=1, le=4096)  # tokens
    cue: int = Field(default=4, ge=1, le=64)  # characters
    # A training passage is the one with the most far tokens of this many. Else only one token in
    # fifty has a use for the book, and a short training unlearns reading it.
    drawn: int = Field(default=16, ge=1, le=1024)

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
        cut, drawn = length - self.window, self.drawn if self._stream == TRAINING else 1
        text = self.passages(self.anywhere(random, count * drawn), length)
        far = self._far(text, cut)
        richest = far.sum(axis=1).reshape(count, drawn).argmax(axis=1) + drawn * np.arange(count)
        text, far = text[richest], far[richest]
        return Batch(
            text[:, :cut],
            text[:, None, cut:],
            text[:, None, cut + self.lead :],
            np.zeros((count, 1)),
            np.tile(np.arange(self.lead - 1, self.window - 1), (count, 1, 1)),
            traits={"far": far[:, None].astype(np.int64)},
            twins=self.elsewhere(random, count, cut),
        )

    def _far(self, text: Tokens, cut: int) -> NDArray[np.bool_]:
        """(books, answers)"""
        assert self.corpus
        cue = min(self.tokens_for(self.cue), self.lead)
        runs = run_hashes(text, cue + 1)
        order = runs.argsort(axis=1, kind="stable")
        same = np.diff(np.take_along_axis(runs, order, 1)) == 0
        last = np.full(runs.shape, -1)  # where each run last began
        np.put_along_axis(last, order[:, 1:], np.where(same, order[:, :-1], -1), 1)
        first = cut + self.lead - cue
        far = (last[:, first:] >= 0) & (last[:, first:] + cue < cut)
        phrases = sliding_window_view(text[:, first:], cue + 1, axis=1)[far]
        whole, cues = (ngrams(self.corpus, n).find(phrases[:, :n])[0] for n in (cue + 1, cue))
        far[far.copy()] = (whole <= UNUSUAL * cues)[:, 0]
        return far

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        """Each answer stands next in the question."""
        return np.roll(questions, -1, axis=2)

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        assert self.corpus
        return {"what usually follows the token": ngrams(self.corpus, 1).find(questions)[1]}

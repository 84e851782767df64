"""What the training part of a corpus says about the next token, with no book and no model."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogito.specs.gate import TRAINING
from cogito.tasks import corpus as corpora
from cogito.tasks.repeats import run_hashes
from cogito.tasks.task import Tokens

# The tokens of a part that are searched, which bounds the time and memory of a large corpus.
MOST_TOKENS = 2**22


class Ngrams(NamedTuple):
    """The runs of one size, in the order of their hashes."""

    size: int
    hashes: NDArray[np.uint64]
    counts: Tokens
    followers: Tokens  # the token that most often comes next

    def find(self, tokens: Tokens) -> tuple[Tokens, Tokens]:
        """The count and the follower of each run along the last axis. An unknown one counts 0."""
        wanted = run_hashes(tokens, self.size)
        at = self.hashes.searchsorted(wanted).clip(max=len(self.hashes) - 1)
        return self.counts[at] * (self.hashes[at] == wanted), self.followers[at]


@cache
def ngrams(digest: str, size: int) -> Ngrams:
    tokens = corpora.load(digest).part(TRAINING)[:MOST_TOKENS]
    _, first, often = np.unique(run_hashes(tokens, size + 1), return_index=True, return_counts=True)
    first, often = first[order := np.argsort(-often, kind="stable")], often[order]
    runs = run_hashes(tokens, size)[first]
    hashes, commonest, which = np.unique(runs, return_index=True, return_inverse=True)
    counts = np.bincount(which, often).astype(np.int64)
    return Ngrams(size, hashes, counts, tokens[first[commonest] + size].astype(np.int64))


def likeliest(digest: str, texts: Tokens, longest: int) -> Tokens:
    """The token that usually follows each text, by the longest of its endings that is known."""
    guess = np.zeros(texts.shape[:-1], np.int64)
    for size in sorted({1, (longest + 1) // 2, longest}):
        counts, followers = ngrams(digest, size).find(texts[..., -size:])
        guess = np.where(counts[..., 0], followers[..., 0], guess)
    return guess

"""The next-token test: the text as it was written, asked where only far text tells what comes."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from cogito.specs.base import InputError
from cogito.tasks import corpus as corpora
from cogito.tasks.ngrams import MOST_TOKENS
from cogito.tasks.prose import CorpusTask
from cogito.tasks.repeats import run_hashes
from cogito.tasks.task import Batch, Random, Tokens

FEWEST_PLACES = 16


class NextToken(CorpusTask):
    """The question is the local window, which goes on from the book. The answer comes next.

    The window ends in a cue that last occurred in the book, where the same answer followed it, and
    that is usually followed by something else. A twin is another passage. Lengths are in
    characters, and are turned into tokens at the corpus's own rate.
    """

    guessable = True

    window: int = Field(default=24, ge=2, le=4096)  # tokens
    cue: int = Field(default=4, ge=1, le=64)
    characters: int = Field(default=3, ge=1, le=64)  # of the answer

    @property
    def prize_bits(self) -> float:
        """What the answer takes as bytes. Its entropy is not known."""
        return 8.0 * self.characters

    @property
    def chance(self) -> float:
        return 1 / self.vocabulary

    @property
    def shortest(self) -> int:
        return 2 * (self.window + self.cue + self.characters)

    @property
    def sizes(self) -> tuple[int, int]:
        """Of the cue and the answer, in tokens."""
        return min(self.tokens_for(self.cue), self.window), self.tokens_for(self.characters)

    def generate(self, random: Random, count: int, length: int) -> Batch:
        (cue, answer), window = self.sizes, self.window
        assert self.corpus
        places, back = _repeats(self.corpus, self._stream, cue, answer)
        inside = (back >= window + answer) & (back <= window + length - cue)
        if (found := int(inside.sum())) < FEWEST_PLACES:
            raise InputError(
                f"the corpus has only {found} places in its {self._stream} part where a phrase "
                "comes back from afar. Give more text, or use a gate without this level."
            )
        chosen = np.flatnonzero(inside)[random.randint(found, size=count, dtype=np.int64)]
        text = self.passages(places[chosen] - window - length, length + window + answer)
        start = (length + window - back[chosen] - cue)[:, None]
        return Batch(
            text[:, :length],
            text[:, None, length:-answer],
            text[:, None, -answer:],
            start / length,
            traits={"start": start, "stop": start + cue + answer},
            twins=self.passages(self.anywhere(random, count), length),
        )

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        cue, answer = self.sizes
        windows = sliding_window_view(books, cue + answer, axis=1)
        same = (windows[..., :cue] == questions[..., -cue:]).all(axis=-1)
        last = (same * np.arange(same.shape[1])).argmax(axis=1)
        return windows[np.arange(len(books)), None, last, cue:]

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        commonest = [np.bincount(book).argmax() for book in books]
        return {"the commonest token": np.array(commonest)[:, None, None]}


def _hashes(tokens: Tokens, size: int) -> np.ndarray:
    """Of the run of this size that starts at each place."""
    return run_hashes(np.pad(tokens, (0, size - 1), mode="wrap"), size)


@cache
def _repeats(digest: str, stream: str, cue: int, answer: int) -> tuple[Tokens, Tokens]:
    """Where an answer starts that also followed the cue's last use, and how far back that was."""
    text = corpora.load(digest)
    tokens = text.part(stream)[:MOST_TOKENS].astype(np.int64)
    cues, phrases = _hashes(tokens, cue), _hashes(tokens, cue + answer)
    order = cues.argsort(kind="stable")
    earlier, later = order[:-1], order[1:]
    again = (phrases[earlier] == phrases[later]) & (later < len(tokens) - cue - answer)

    def counts(hashes: np.ndarray) -> Tokens:
        _, which, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        return sizes[which]

    # Unusual: at most a quarter of the cue's uses in this part go on with the same token.
    unusual = 4 * counts(_hashes(tokens, cue + 1)) <= counts(cues)
    chosen = again & unusual[later]
    return later[chosen] + cue, (later - earlier)[chosen]

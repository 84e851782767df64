"""Facts that are planted as sentences in the user's own text."""

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import Field, PrivateAttr, model_validator

from cogito.specs.base import InputError, KeyFault
from cogito.specs.gate import TRAINING
from cogito.tasks import corpus as corpora
from cogito.tasks.letters import key_blind, matches, permutations
from cogito.tasks.task import Batch, Random, Task, Tokens

# A name takes a letter from each group. Values are of common letters, so none stands out.
NAME, LETTERS = ("BKLT", "aeio", "dmnv"), "aeinorst"
NAMES = math.prod(map(len, NAME))
# How much likelier a fact is to follow a sentence than a word, and a word than any other token.
PREFERENCE = 1000


class CorpusTask(Task):
    """Its books are passages of the part of a corpus that belongs to their stream."""

    reads_corpus: ClassVar[bool] = True

    corpus: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")  # set by --corpus
    _stream: str = PrivateAttr(TRAINING)

    def on_stream(self, name: str) -> Self:
        self._stream = name
        return self

    @cached_property
    def text(self) -> corpora.Corpus:
        if self.corpus is None:
            raise InputError(
                "it sets its questions in your own text. Name that with --corpus PATH."
            )
        return corpora.load(self.corpus)

    @property
    def vocabulary(self) -> int:
        return self.text.vocabulary if self.corpus else 256

    @property
    def bytes_a_token(self) -> float:
        return max(1, self.text.characters_a_token)

    def tokens_for(self, characters: int) -> int:
        """At the corpus's own rate."""
        return max(1, round(characters / self.text.characters_a_token))

    def passages(self, starts: Tokens, length: int) -> Tokens:
        """A passage that runs past the end of the part goes on from its start."""
        places = starts[:, None] + np.arange(length)
        return self.text.part(self._stream).take(places, mode="wrap").astype(np.int64)

    def elsewhere(self, random: Random, count: int, length: int) -> Tokens:
        """Twins from the training part. A long passage of a stream's own might overlap the book."""
        other = self.model_copy().on_stream(TRAINING)
        return other.passages(other.anywhere(random, count), length)

    def anywhere(self, random: Random, count: int) -> Tokens:
        return random.randint(len(self.text.part(self._stream)), size=count, dtype=np.int64)


class Prose(CorpusTask):
    """Every name has a fact, and each is asked for. With several `versions`, the last one holds.

    A question is its sentence up to the value. A twin is the same passage with nothing planted.
    """

    sentence: str = "The word for {name} is {value}."
    letters: int = Field(default=6, ge=1, le=256)
    names: int = Field(default=1, ge=1, le=NAMES)
    versions: int = Field(default=1, ge=1, le=64)

    @model_validator(mode="after")
    def _spellable(self) -> "Prose":
        if not all(self.pieces[:2]) or self.sentence.count("{") != 2 or "}" in "".join(self.pieces):
            raise KeyFault(
                ("sentence",), "it needs {name}, then some text, then {value}, once each."
            )
        if set("".join(self.pieces)) - set(corpora.SPELLING):
            raise KeyFault(("sentence",), "write it in ASCII, on one line.")
        return self

    def asking(self, questions: int) -> dict[str, Any]:
        return {"names": questions}

    @property
    def pieces(self) -> tuple[str, str, str]:
        before, _, rest = f" {self.sentence}".partition("{name}")
        between, found, after = rest.partition("{value}")
        return before, between if found else "", after

    @property
    def fact_length(self) -> int:
        return sum(map(len, self.pieces)) + len(NAME) + self.letters

    @property
    def prize_bits(self) -> float:
        return self.letters * math.log2(len(LETTERS))

    @property
    def chance(self) -> float:
        return 1 / len(LETTERS)

    @property
    def shortest(self) -> int:
        return min(self.names, 2) * self.versions * self.fact_length

    @property
    def whole(self) -> int:
        return self.names * self.versions * self.fact_length

    def generate(self, random: Random, count: int, length: int) -> Batch:
        spell, size, rows = self.text.spell, self.fact_length, np.arange(count)[:, None]
        asked = min(self.names, length // (self.versions * size))
        facts = asked * self.versions
        drawn = np.unravel_index(permutations(random, count, NAMES)[:, :asked], [*map(len, NAME)])
        names = np.stack([spell(group)[at] for group, at in zip(NAME, drawn, strict=True)], axis=-1)
        owners = permutations(random, count, facts) % asked  # in the book's order
        picks = random.randint(len(LETTERS), size=(count, facts, self.letters), dtype=np.int64)
        values = spell(LETTERS)[picks]
        before, between, after = (np.tile(spell(x), (count, facts, 1)) for x in self.pieces)
        sentences = np.concatenate([before, names[rows, owners], between, values, after], axis=-1)

        twins = self.passages(self.anywhere(random, count), length)
        filler = twins[:, : length - facts * size]
        starts = self._breaks(random, twins[:, : filler.shape[1] + 1], facts) + size * np.arange(
            facts
        )
        planted = np.zeros(twins.shape, bool)
        planted[rows[..., None], starts[..., None] + np.arange(size)] = True
        books = np.empty_like(twins)
        books[planted], books[~planted] = sentences.ravel(), filler.ravel()

        last = ((owners[:, None] == np.arange(asked)[:, None]) * np.arange(facts)).max(axis=2)
        start = starts[rows, last]
        return Batch(
            books,
            sentences[rows, last, : size - self.letters - after.shape[2]],
            values[rows, last],
            start / max(length - size, 1),
            traits={"start": start, "stop": start + size},
            twins=twins,
        )

    def _breaks(self, random: Random, passages: Tokens, number: int) -> Tokens:
        """Sorted places before which a sentence goes. In a long passage they follow a sentence."""
        word = self.text.opens_word[passages]
        sentence = word & np.roll(self.text.ends_sentence[passages], 1, axis=1)
        # With few sentences to choose from, facts would pile up side by side.
        enough = sentence.sum(axis=1, keepdims=True) >= 4 * number
        weights = (1 + PREFERENCE * word + PREFERENCE**2 * (sentence & enough)).cumsum(axis=1)
        draws = np.sort(random.random_sample((len(passages), number))) * weights[:, -1:]
        return np.stack([w.searchsorted(x, "right") for w, x in zip(weights, draws, strict=True)])

    def find(self, books: Tokens) -> tuple[Tokens, Tokens]:
        """The names and the values of the planted sentences, in the book's order."""
        before, between, after = self.pieces
        slots = [*before, *NAME, *between, *[LETTERS] * self.letters, *after]
        windows: NDArray[np.int64] = sliding_window_view(books, len(slots), axis=1)
        rows, starts = np.nonzero(np.isin(windows[..., 1], self.text.spell(slots[1])))
        for offset, allowed in enumerate(slots):
            fits = np.isin(windows[rows, starts, offset], self.text.spell(allowed))
            rows, starts = rows[fits], starts[fits]
        facts = windows[rows, starts].reshape(len(books), -1, len(slots))[..., len(before) :]
        return facts[..., : len(NAME)], facts[..., len(NAME) + len(between) :][..., : self.letters]

    def _versions(self, books: Tokens, questions: Tokens) -> tuple[Tokens, Tokens]:
        """The first and the last value of each name that is asked for."""
        names, values = self.find(books)
        own = matches(questions[..., len(self.pieces[0]) :][..., : len(NAME)], names)
        ends = (own.argmax(axis=2), (own * np.arange(own.shape[2])).argmax(axis=2))
        first, last = (np.take_along_axis(values, at[..., None], axis=1) for at in ends)
        return first, last

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        return self._versions(books, questions)[1]

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        letters, values = self.text.spell(LETTERS), self.find(books)[1]
        counts = np.stack([(books == letter).sum(axis=1) for letter in letters], axis=1)
        guesses = {
            "the book's end": books[:, None, -self.letters :],
            "the commonest letter": letters[counts.argmax(axis=1)][:, None, None],
        }
        if self.versions > 1:
            guesses["the name's first value"] = self._versions(books, questions)[0]
        return guesses | (key_blind(values) if self.names > 1 else {})

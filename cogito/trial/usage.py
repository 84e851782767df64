"""What a student uses in the very calls that give its answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor

from cogito.students.contract import Notebook
from cogito.trial.meter import OpCounter

# A run of this many tokens does not turn up in a notebook by chance.
RUN = 32


@dataclass
class Usage:
    """For one book and one question, in the dearest batch. Without `counting` it notes nothing."""

    counting: bool = True
    # Entries that are bf16 only because of mixed precision, and so count as float32. That halves
    # some notebooks and not others, so a verdict would depend on the machine.
    narrowed: frozenset[str] = frozenset()
    notebook_bytes: float = 0
    operations: float = 0
    holds_book: bool = False
    books: int = 1  # in the batch with the most operations
    _books: int = field(default=1, repr=False)

    def wrote(self, notebook: Notebook, books: Tensor) -> Notebook:
        """The notebook, with no entry left as a view of more than was counted."""
        if not self.counting:
            return notebook
        self._books = len(books)
        size = sum(
            x.nbytes * (2 if name in self.narrowed and x.dtype is torch.bfloat16 else 1)
            for name, x in notebook.items()
        )
        self.notebook_bytes = max(self.notebook_bytes, size / len(books))
        first = {name: entry[:1] for name, entry in notebook.items()}
        self.holds_book = self.holds_book or holds_book(first, books[0])
        return {
            name: entry.clone() if entry.untyped_storage().nbytes() > entry.nbytes else entry
            for name, entry in notebook.items()
        }

    @contextmanager
    def reading(self, questions: int) -> Iterator[None]:
        """Around the calls that answer this many questions once."""
        if not self.counting:
            yield
            return
        with OpCounter() as counter:
            yield
        if counter.operations / questions > self.operations:
            self.operations, self.books = counter.operations / questions, self._books


def holds_book(notebook: Notebook, book: Tensor) -> bool:
    """Is the book there verbatim: as runs of its tokens, or as one fixed code for each token?"""
    length = len(book)
    if length < 4 * RUN:
        return False
    runs = [_bytes(book[start : start + RUN]) for start in range(0, length - RUN, length // 4)]
    for entry in notebook.values():
        stored = _bytes(entry.real)
        if all(run in stored for run in runs):
            return True
        for axis in range(entry.ndim):
            if entry.shape[axis] == length:
                codes = entry.movedim(axis, 0)[: 4 * RUN].reshape(4 * RUN, -1)
                tokens = book[: 4 * RUN]
                alike = codes.real.float().unique(dim=0, return_inverse=True)[1]
                if torch.equal(alike[:, None] == alike, tokens[:, None] == tokens):
                    return True
    return False


def _bytes(x: Tensor) -> bytes:
    return x.to(torch.uint8).cpu().numpy().tobytes()

"""What a book costs a student, counted from real tensors. Nothing is self-reported."""

from typing import NamedTuple

import torch
from torch import Tensor

from cogito.specs.results import Cost
from cogito.students.contract import Notebook, Student
from cogito.tasks.streams import Stream
from cogito.trial.meter import Meter, Touches
from cogito.trial.paper import Paper
from cogito.trial.questions import write

# A run of this many tokens does not turn up in a notebook by chance.
RUN = 32
LONGEST_OTHER = 2**17


class _Measured(NamedTuple):
    size: int
    operations: int
    peak: int
    verbatim: bool
    shapes: dict[str, torch.Size]
    touched: dict[str, int]  # elements of each entry, for one token


@torch.no_grad()
def cost(
    writer: Student, reader: Student, stream: Stream, length: int, device: torch.device
) -> Cost:
    """The whole cost at `length`, and the cost of each token added on the way from a part of it.

    It is counted in float32. Mixed precision halves some notebooks and not others, by the last
    operation that made them, so a verdict would depend on the machine.
    """

    def measure(tokens: int) -> _Measured:
        book, asked = book_and_question(reader, stream, tokens, device)
        carried = carry(writer, book) if stream.task.running else None
        with Meter() as meter:
            notebook = write(writer, book) if carried is None else carried
            writing = meter.operations
            reader.read(notebook, asked)
        with Touches(notebook) as touches:
            reader.read(notebook, asked[:, :1])
        size = sum(entry.nbytes for entry in notebook.values())
        return _Measured(
            size=size,
            operations=meter.operations - writing,
            peak=meter.peak_bytes + size * bool(carried),
            verbatim=holds_book(notebook, book[0]),
            shapes={name: entry.shape for name, entry in notebook.items()},
            touched=touches.elements,
        )

    # A long book is set against a fraction of itself, and one that cannot be cut against none.
    other = min(length // 2, LONGEST_OTHER) if length // 2 >= stream.task.shortest else 0
    whole, part = measure(length), measure(other) if other else _Measured(0, 0, 0, False, {}, {})
    return Cost(
        notebook_bytes=whole.size,
        read_operations=whole.operations,
        bytes_per_token=(whole.size - part.size) / (length - other),
        operations_per_token=(whole.operations - part.operations) / (length - other),
        peak_bytes=whole.peak,
        holds_book=whole.verbatim,
        notes_touched=_notes_touched(whole, part),
    )


def _notes_touched(whole: _Measured, part: _Measured) -> int | None:
    """Notes lie along the axes that grow with the book. Entries of one length share their notes."""
    by_count: dict[int, float] = {}
    for name, shape in whole.shapes.items():
        for count, fewer in zip(shape, part.shapes.get(name, ()), strict=False):
            if count > fewer:
                touched = whole.touched[name] * count / shape.numel()
                by_count[count] = max(by_count.get(count, 0), touched)
    return round(sum(by_count.values())) if by_count else None


def book_and_question(
    student: Student, stream: Stream, length: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """One of each. In a running task, the tokens so far stand for the book of the last one."""
    paper = Paper.of(stream.batch(0, 1, length), device, student.trace)
    if stream.task.running:
        return paper.questions[:1, :-1], paper.questions[:1, -1:]
    return paper.books, paper.forced[:1]


def carry(student: Student, tokens: Tensor) -> Notebook:
    """What a student carries to the next token. One that cannot advance must reread them all."""
    notebook = write(student, tokens[:, :0])
    if student.advances:
        return student.advance(notebook, tokens)[1]
    return write(student, tokens)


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

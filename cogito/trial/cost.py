"""What a book costs a student, counted from real tensors. Nothing is self-reported."""

import torch
from torch import Tensor

from cogito.specs.results import Cost
from cogito.students.contract import Notebook, Student
from cogito.tasks.streams import Stream
from cogito.trial.meter import Meter
from cogito.trial.paper import Paper
from cogito.trial.questions import write

# A run of this many tokens does not turn up in a notebook by chance.
RUN = 32


@torch.no_grad()
def cost(
    writer: Student, reader: Student, stream: Stream, length: int, device: torch.device
) -> Cost:
    """The whole cost at `length`, and the cost of each token added on the way from half of it."""

    def measure(tokens: int) -> tuple[int, int, int, bool]:
        book, asked = book_and_question(stream, tokens, device)
        carried = carry(writer, book) if stream.task.running else None
        with Meter() as meter:
            notebook = write(writer, book) if carried is None else carried
            writing = meter.operations
            reader.read(notebook, asked)
        size = sum(entry.nbytes for entry in notebook.values())
        verbatim = holds_book(notebook, book[0])
        return size, meter.operations - writing, meter.peak_bytes + size * bool(carried), verbatim

    size, operations, peak, verbatim = measure(length)
    # A book that cannot be halved is set against no book at all.
    other = length // 2 if length // 2 >= stream.task.shortest else 0
    other_size, other_operations = measure(other)[:2] if other else (0, 0)
    return Cost(
        notebook_bytes=size,
        read_operations=operations,
        bytes_per_token=(size - other_size) / (length - other),
        operations_per_token=(operations - other_operations) / (length - other),
        peak_bytes=peak,
        holds_book=verbatim,
    )


def book_and_question(stream: Stream, length: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """One of each. In a running task, the tokens so far stand for the book of the last one."""
    paper = Paper.of(stream.batch(0, 1, length), device)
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

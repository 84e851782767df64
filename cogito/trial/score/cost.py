"""What a book costs a student, counted from real tensors. Nothing is self-reported."""

import torch
from torch import Tensor

from cogito.specs.results import Cost
from cogito.students.contract import Notebook, Student
from cogito.tasks.task import Stream
from cogito.trial.batch import TensorBatch
from cogito.trial.decoding import write
from cogito.trial.op_counter import MemoryMeter, Touches, Usage
from cogito.trial.score.predictions import predict

LONGEST_OTHER = 2**17


@torch.no_grad()
def blank_usage(student: Student, stream: Stream, device: torch.device, precision: str) -> Usage:
    if precision == "float32":
        return Usage()
    book, _ = book_and_question(student, stream, stream.task.shortest, device)
    notebook = carry(student, book) if stream.task.running else write(student, book)
    return Usage(narrowed=frozenset(k for k, x in notebook.items() if x.dtype is torch.float32))


@torch.no_grad()
def cost(
    writer: Student,
    reader: Student,
    stream: Stream,
    length: int,
    device: torch.device,
    scored: Usage | None = None,
) -> Cost:
    """`scored` is what the scored books used, and is the whole cost. By default one is sat here.

    The cost of each further token is set against shorter books. No rule takes it for less than
    the whole cost over the length, so a student gains nothing by telling those books apart.
    """

    def sit(books: int, tokens: int) -> Usage:
        predict(writer, reader, [stream.batch(0, books, tokens)], device, usage := Usage())
        return usage

    # A long book is set against a fraction of itself, and one that cannot be cut against none.
    other = min(length // 2, LONGEST_OTHER) if length // 2 >= stream.task.shortest else 0
    whole = scored or sit(1, length)
    part = sit(whole.books, other) if other else Usage()
    peak, touched = _one_book(writer, reader, stream, (length, other), device)
    return Cost(
        notebook_bytes=round(whole.notebook_bytes),
        read_operations=round(whole.operations),
        bytes_per_token=(whole.notebook_bytes - part.notebook_bytes) / (length - other),
        operations_per_token=(whole.operations - part.operations) / (length - other),
        peak_bytes=peak,
        holds_book=whole.holds_book,
        notes_touched=touched,
    )


def _one_book(
    writer: Student, reader: Student, stream: Stream, lengths: tuple[int, int], device: torch.device
) -> tuple[int, int | None]:
    """The peak memory, and the notes that one token touches. No verdict rests on them."""
    book, asked = book_and_question(reader, stream, lengths[0], device)
    written = carry if stream.task.running else write
    carried = carry(writer, book) if stream.task.running else None
    with MemoryMeter() as meter:
        notebook = write(writer, book) if carried is None else carried
        reader.read(notebook, asked)
    peak = meter.peak_bytes + sum(entry.nbytes for entry in (carried or {}).values())
    with Touches(notebook) as touches:
        reader.read(notebook, asked[:, :1])
    # Notes lie along the axes that grow with the book. Entries of one length share their notes.
    shorter = written(writer, book[:, : lengths[1]]) if lengths[1] else {}
    by_count: dict[int, float] = {}
    for name in notebook.keys() & shorter.keys():
        for count, fewer in zip(notebook[name].shape, shorter[name].shape, strict=False):
            if count > fewer:
                touched = touches.elements[name] * count / max(notebook[name].numel(), 1)
                by_count[count] = max(by_count.get(count, 0), touched)
    return peak, round(sum(by_count.values())) if by_count else None


def book_and_question(
    student: Student, stream: Stream, length: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """One of each. In a running task, the tokens so far stand for the book of the last one."""
    inputs = TensorBatch.of(stream.batch(0, 1, length), device, student.trace)
    if stream.task.running:
        return inputs.questions[:1, :-1], inputs.questions[:1, -1:]
    return inputs.books, inputs.forced[:1]


def carry(student: Student, tokens: Tensor) -> Notebook:
    """What a student carries to the next token. One that cannot advance must reread them all."""
    notebook = write(student, tokens[:, :0])
    if student.advances:
        return student.advance(notebook, tokens)[1]
    return write(student, tokens)

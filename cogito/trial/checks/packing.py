"""Find a book that is packed into a notebook under some fixed code.

What is learned changes with the weights. Numbers that vary from book to book, and that the weights
at most scale and shift, are a code. They hold the book if they have room for most of its bits.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from cogito.specs.jobs import ScoreJob
from cogito.students.contract import Student
from cogito.tasks.task import Stream
from cogito.trial.build import build
from cogito.trial.decoding import write

BOOKS, SHORT = 8, 256
SHARE = 0.5  # of the book's bits
LEAST_LENGTH = 128
NUDGE = 0.1
SAME = 1e-9  # by which a correlation may miss 1


@torch.no_grad()
def packs_book(writer: Student, job: ScoreJob, stream: Stream, device: torch.device) -> bool:
    if job.length < LEAST_LENGTH or stream.task.running or job.design.backbone:
        return False
    other = build(job.design, job.shape, job.seed).to(device).eval()
    other.load_state_dict(writer.state_dict())
    for parameter in (x for x in other.parameters() if x.requires_grad):
        parameter.add_(torch.randn_like(parameter), alpha=NUDGE)

    def packs(length: int) -> bool:
        books = torch.tensor(stream.batch(0, BOOKS, length).books, device=device)
        own, others = write(writer, books), write(other, books)
        room = sum(_fixed_bits(x, others[name]) for name, x in own.items() if name in others)
        return room >= SHARE * books.shape[1] * math.log2(len(books.unique()) + 1)

    # A few short books clear nearly every student.
    short = max(min(job.length, SHORT), stream.task.shortest)
    return packs(short) and (short == job.length or packs(job.length))


def _only_scaled(own: Tensor, other: Tensor) -> Tensor:
    """Where one is the other times a factor and plus an offset, over several values."""
    a, b = (F.normalize(x - x.mean(dim=0), dim=0) for x in (own, other))
    steps = own.sort(dim=0).values.diff(dim=0) > SAME**0.5 * own.std(dim=0)
    return ((a * b).sum(dim=0).abs() > 1 - SAME) & (steps.sum(dim=0) >= BOOKS // 2)


def _fixed_bits(own: Tensor, other: Tensor) -> float:
    if own.shape != other.shape:
        return 0
    untouched = (own == other).all(dim=0) & (own != own[:1]).any(dim=0)
    fixed = own[:, untouched | _only_scaled(own.real.double(), other.real.double())]
    if not fixed.numel():
        return 0
    kinds = len(fixed.real.double().unique())
    # A few values that recur are worth their logarithm. With many, each may use all of its bits.
    each = math.log2(kinds) if 2 * kinds <= fixed.numel() else 8 * own.element_size()
    return fixed.shape[1] * each

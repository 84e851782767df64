"""The same weights at doubling loads, until one breaks them."""

from collections.abc import Callable, Iterator

from cogito.specs.results import Load
from cogito.stats import share_interval
from cogito.tasks.task import Task
from cogito.trial.op_counter import Usage
from cogito.trial.score.predictions import Predictions

# Each load gets about this many tokens, within these bounds on its books.
TOKENS, FEWEST_BOOKS, MOST_BOOKS = 2**13, 8, 64

Sit = Callable[[int, int, Usage], Predictions]  # of books and their length


def lengths(task: Task, longest: int) -> list[int]:
    return [2**n for n in range(32) if task.shortest <= 2**n <= longest]


def loads(task: Task, longest: int, line: float, blank: Usage, sit: Sit) -> Iterator[Load]:
    for length in lengths(task, longest):
        used = Usage(narrowed=blank.narrowed, bytes_only=True)
        predictions = sit(min(max(TOKENS // length, FEWEST_BOOKS), MOST_BOOKS), length, used)
        accuracy = predictions.free.mean(axis=(1, 2))
        yield Load(
            length=length,
            bits=task.load_bits(length),
            books=len(accuracy),
            accuracy=accuracy.mean(),
            interval=share_interval(accuracy),
            exact=predictions.free.all(axis=2).mean(),
            notebook_bytes=round(used.notebook_bytes),
            by_book=tuple(accuracy.round(4)),
        )
        if accuracy.mean() < line:
            return

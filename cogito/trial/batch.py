"""A batch on a device, and the splitting of one that does not fit there."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from cogito.tasks.task import Batch, Tokens
from cogito.trial.hardware import out_of_memory


def rows(tokens: Tokens, device: torch.device) -> Tensor:
    host = torch.tensor(tokens, dtype=torch.long).flatten(0, -2)
    # From pinned memory the copy is queued, so the host goes on to make the next batch.
    return (host.pin_memory() if device.type == "cuda" else host).to(device, non_blocking=True)


class TensorBatch(NamedTuple):
    """A row for each question. Only training gives it annotations, or wrong letters to show."""

    books: Tensor  # (books, length)
    questions: Tensor  # (rows, tokens)
    answers: Tensor  # (rows, letters)
    shown: Tensor  # the answers, as they are fed back
    positions: Tensor | None  # (rows, letters)
    annotations: dict[str, Tensor]
    taught: int = 0  # how many of the questions' last tokens are a trace

    @classmethod
    def of(cls, batch: Batch, device: torch.device, trace: str | None = None) -> "TensorBatch":
        """With the task's own trace of this name after each question, if it has one."""
        books, questions, answers = (
            rows(x, device) for x in (batch.books, batch.questions, batch.answers)
        )
        positions = None if batch.positions is None else rows(batch.positions, device)
        inputs = cls(books, questions, answers, answers, positions, {})
        return inputs.traced(rows(batch.traces[trace], device)) if trace in batch.traces else inputs

    def traced(self, trace: Tensor) -> "TensorBatch":
        questions = torch.cat([self.questions, trace], dim=1)
        return self._replace(questions=questions, taught=trace.shape[1])

    @property
    def untraced(self) -> "TensorBatch":
        asked = self.questions.shape[1] - self.taught
        return self._replace(questions=self.questions[:, :asked], taught=0)

    @property
    def forced(self) -> Tensor:
        """What a student reads when it is given the earlier letters."""
        if self.positions is not None:
            return self.questions
        return torch.cat([self.questions, self.shown[:, :-1]], dim=1)


def in_parts[T](whole: T, books: int, pieces: int) -> list[T]:
    """Cut each tensor within `whole` along its first axis, between one book and the next."""

    def part(start: int, stop: int) -> T:
        return tree_map_only(
            Tensor, lambda x: x[start * len(x) // books : stop * len(x) // books], whole
        )

    edges = sorted({books * n // pieces for n in range(pieces + 1)})
    return [whole] if pieces == 1 else [part(*span) for span in pairwise(edges)]


class Splitter:
    """Halves the pieces of a paper until the work fits, and keeps to that size afterwards."""

    def __init__(self) -> None:
        self.pieces = 1

    def __call__[T](self, work: Callable[[list[TensorBatch]], T], inputs: TensorBatch) -> T:
        while True:
            try:
                return work(in_parts(inputs, len(inputs.books), self.pieces))
            except RuntimeError as error:
                # A graph that is being recorded would replay the abandoned work too.
                recording = inputs.books.is_cuda and torch.cuda.is_current_stream_capturing()
                if recording or not out_of_memory(error) or self.pieces >= len(inputs.books):
                    raise
            self.pieces *= 2

"""Mark a student's answers, letter by letter."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from cogito.students.contract import Student
from cogito.tasks.streams import BLOCK_TOKENS, Stream
from cogito.tasks.task import Batch
from cogito.trial.paper import Paper, Splitter
from cogito.trial.questions import at_answers, decode, forced_logits, per_question, rehearse, write

# In nats. A letter that was ruled out costs this, so that means stay finite.
WORST_LOSS = 1e3
# Tokens marked at once. A GPU, or a student that goes token by token, needs many rows to be busy.
GPU_TOKENS, RUNNING_ROWS, MOST_TOKENS = 2**18, 128, 2**20


@dataclass(frozen=True)
class Marks:
    """Each is (books, questions, letters), but for `depths`, which has no letters."""

    free: NDArray[np.bool_]
    forced: NDArray[np.bool_]
    losses: NDArray[np.float64]  # nats
    rehearsed: NDArray[np.bool_]
    depths: NDArray[np.float64]

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.losses).any())


def batches(stream: Stream, books: int, length: int, device: torch.device) -> Iterable[Batch]:
    tokens = BLOCK_TOKENS if device.type == "cpu" else GPU_TOKENS
    if stream.task.running:
        tokens = max(tokens, min(RUNNING_ROWS * length, MOST_TOKENS))
    return stream.blocks(books, length, tokens)


@torch.no_grad()
def mark(
    writer: Student,
    reader: Student,
    given: Iterable[Batch],
    device: torch.device,
    rehearsal: bool = False,
) -> Marks:
    """With `rehearsal`, also mark the way of reading that the student trains on, if it has one."""

    def marks(paper: Paper) -> list[NDArray[Any]]:
        notebook = write(writer, paper.books)
        # Decode first: until then the student has been shown no letter of these answers.
        answers = None
        if paper.positions is None:
            copies = per_question(notebook, paper)
            answers = decode(reader, copies, paper.questions, paper.answers.shape[1])
        logits = forced_logits(reader, notebook, paper)
        forced = rehearsed = logits.argmax(dim=-1) == paper.answers
        free = forced if answers is None else answers == paper.answers
        losses = -logits.log_softmax(dim=-1).take_along_dim(paper.answers[..., None], dim=-1)
        if rehearsal:
            trained = rehearse(reader, per_question(notebook, paper), paper.forced, {})
            if trained is not None:
                rehearsed = at_answers(trained, paper).argmax(dim=-1) == paper.answers
        shape = (len(paper.books), -1, paper.answers.shape[1])
        columns = (free, forced, losses.clamp(max=WORST_LOSS), rehearsed)
        return [x.cpu().numpy().reshape(shape) for x in columns]

    split, parts, depths = Splitter(), [], []
    for batch in given:
        parts += split(lambda papers: [marks(paper) for paper in papers], Paper.of(batch, device))
        depths.append(batch.depths)
    columns: list[Any] = [*zip(*parts, strict=True), depths]
    return Marks(*map(np.concatenate, columns))

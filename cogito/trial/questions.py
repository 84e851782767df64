"""Put a batch of questions to a student: with the right earlier letters given, or freely."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cogito.students.contract import Notebook, Student
from cogito.tasks.task import Batch, Tokens

# In nats. A letter that was ruled out costs this, so that means stay finite.
WORST_LOSS = 1e3


class Unsound(Exception):
    """The student broke the contract in a way that would make its score meaningless."""


def rows(tokens: Tokens, device: torch.device) -> Tensor:
    return torch.tensor(tokens, dtype=torch.long).flatten(0, -2).to(device, non_blocking=True)


@dataclass(frozen=True)
class Paper:
    """A batch on a device, with a row for each question."""

    books: Tensor  # (books, length)
    questions: Tensor  # (rows, tokens)
    answers: Tensor  # (rows, letters)
    positions: Tensor | None  # (rows, letters)

    @classmethod
    def of(cls, batch: Batch, device: torch.device) -> "Paper":
        books, questions, answers = (
            rows(x, device) for x in (batch.books, batch.questions, batch.answers)
        )
        positions = None if batch.positions is None else rows(batch.positions, device)
        return cls(books, questions, answers, positions)

    @property
    def forced(self) -> Tensor:
        """What a student reads when it is given the right earlier letters."""
        if self.positions is not None:
            return self.questions
        return torch.cat([self.questions, self.answers[:, :-1]], dim=1)


def write(student: Student, books: Tensor) -> Notebook:
    notebook = student.write(books)
    if not isinstance(notebook, dict):
        raise Unsound(f"`write` returned a {type(notebook).__name__}, not a dict of tensors")
    for name, entry in notebook.items():
        if not isinstance(entry, Tensor):
            raise Unsound(f"the notebook's {name!r} is a {type(entry).__name__}, not a tensor")
        if entry.shape[:1] != books.shape[:1]:
            raise Unsound(f"the first axis of the notebook's {name!r} is not the batch")
    # New tensor objects, so that nothing crosses as an attribute.
    return {name: entry.as_subclass(Tensor) for name, entry in notebook.items()}


def per_question(notebook: Notebook, paper: Paper) -> Notebook:
    """Each book's notebook once for each of its questions. One book's is not copied."""
    times = len(paper.questions) // len(paper.books)
    return {
        name: entry[:, None].expand(-1, times, *entry.shape[1:]).flatten(0, 1)
        for name, entry in notebook.items()
    }


def forced_logits(student: Student, notebook: Notebook, paper: Paper) -> Tensor:
    """(rows, letters, vocabulary)"""
    tokens = paper.forced
    logits = student.read(per_question(notebook, paper), tokens)
    if not isinstance(logits, Tensor) or logits.shape[:-1] != tokens.shape:
        raise Unsound("`read` must return one tensor of shape (batch, time, vocabulary)")
    if paper.positions is None:
        return logits[:, -paper.answers.shape[1] :].float()
    return logits.take_along_dim(paper.positions[..., None], dim=1).float()


def decode(student: Student, notebook: Notebook, questions: Tensor, letters: int) -> Tensor:
    """The student's own answers, each letter its top token after its own earlier ones."""
    if not student.advances:
        return _decode_by_drafts(student, notebook, questions, letters)
    tokens, written = questions.clone(), []
    for _ in range(letters):
        logits, notebook = student.advance(notebook, tokens)
        written.append(logits[:, -1:].argmax(dim=-1))
        tokens = written[-1].clone()
    return torch.cat(written, dim=1)


def _decode_by_drafts(
    student: Student, notebook: Notebook, questions: Tensor, letters: int
) -> Tensor:
    """Read a whole draft and replace it with the top tokens, until it no longer changes.

    For a causal student each pass settles at least one more letter, so the answer is the same as
    letter by letter. It usually takes far fewer passes.
    """
    drafts = questions.new_zeros(len(questions), letters)
    open_rows = torch.arange(len(questions), device=questions.device)
    for _ in range(letters):
        tokens = torch.cat([questions[open_rows], drafts[open_rows, :-1]], dim=1)
        redrafts = student.read(dict(notebook), tokens)[:, -letters:].argmax(dim=-1)
        moving = (redrafts != drafts[open_rows])[:, :-1].any(dim=1)
        drafts[open_rows] = redrafts
        if not moving.any():
            break
        if not moving.all():
            open_rows, notebook = open_rows[moving], {k: v[moving] for k, v in notebook.items()}
    return drafts


@dataclass(frozen=True)
class Marks:
    """Each is (books, questions, letters), but for `depths`, which has no letters."""

    free: NDArray[np.bool_]
    forced: NDArray[np.bool_]
    losses: NDArray[np.float64]  # nats
    depths: NDArray[np.float64]

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.losses).any())


@torch.no_grad()
def mark(writer: Student, reader: Student, batches: Iterable[Batch], device: torch.device) -> Marks:
    def marks(batch: Batch) -> tuple[NDArray[Any], ...]:
        paper = Paper.of(batch, device)
        notebook = write(writer, paper.books)
        # Decode first: until then the student has been shown no letter of these answers.
        answers = None
        if paper.positions is None:
            copies = per_question(notebook, paper)
            answers = decode(reader, copies, paper.questions, paper.answers.shape[1])
        logits = forced_logits(reader, notebook, paper)
        forced = logits.argmax(dim=-1) == paper.answers
        free = forced if answers is None else answers == paper.answers
        losses = -logits.log_softmax(dim=-1).take_along_dim(paper.answers[..., None], dim=-1)
        losses = losses.clamp(max=WORST_LOSS)
        arrays = (x.cpu().numpy().reshape(batch.answers.shape) for x in (free, forced, losses))
        return (*arrays, batch.depths)

    return Marks(*(np.concatenate(column) for column in zip(*map(marks, batches), strict=True)))

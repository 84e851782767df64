"""Put a batch of questions to a student: with the right earlier letters given, or freely."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Parameter

from cogito.students.contract import Losses, Notebook, Student
from cogito.trial.batch import TensorBatch
from cogito.trial.op_counter import Usage


class Unsound(Exception):
    """The student broke the contract in a way that would make its score meaningless."""


def plain(value: Any, what: str) -> Tensor:
    """A new tensor object, so that no method or attribute of the student's making comes along."""
    if type(value) not in (Tensor, Parameter):
        raise Unsound(f"{what} is a {type(value).__name__}, not a tensor")
    return value[...]


def write(student: Student, books: Tensor) -> Notebook:
    return _notebook(student.write(books), books)


def _notebook(notebook: Any, books: Tensor) -> Notebook:
    if not isinstance(notebook, dict):
        raise Unsound(f"`write` returned a {type(notebook).__name__}, not a dict of tensors")
    notebook = {name: plain(entry, f"the notebook's {name!r}") for name, entry in notebook.items()}
    for name, entry in notebook.items():
        if entry.shape[:1] != books.shape[:1]:
            raise Unsound(f"the first axis of the notebook's {name!r} is not the batch")
    return notebook


def logits_of(returned: Any, tokens: Tensor) -> Tensor:
    logits = plain(returned, "what the student returned as logits")
    if logits.shape[:-1] != tokens.shape:
        raise Unsound("logits must be one tensor of shape (batch, time, vocabulary)")
    return logits


def read(student: Student, notebook: Notebook, tokens: Tensor) -> Tensor:
    return logits_of(student.read(dict(notebook), tokens), tokens)


class Rehearsal(NamedTuple):
    logits: Tensor
    losses: Losses


def rehearse(
    student: Student, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
) -> Rehearsal:
    """The read that the student trains on, which by default is `read`."""
    returned = student.rehearse(dict(notebook), tokens, annotations)
    if returned is None:
        return Rehearsal(read(student, notebook, tokens), {})
    logits, losses = returned if type(returned) is tuple else (returned, {})
    return Rehearsal(logits_of(logits, tokens), losses)


def per_question(notebook: Notebook, inputs: TensorBatch) -> Notebook:
    """Each book's notebook once for each of its questions. One book's is not copied."""
    times = len(inputs.questions) // len(inputs.books)
    return {
        name: entry[:, None].expand(-1, times, *entry.shape[1:]).flatten(0, 1)
        for name, entry in notebook.items()
    }


def at_answers(logits: Tensor, inputs: TensorBatch) -> Tensor:
    """(rows, letters, vocabulary)"""
    if inputs.positions is None:
        return logits[:, -inputs.answers.shape[1] :].float()
    return logits.take_along_dim(inputs.positions[..., None], dim=1).float()


def forced_logits(student: Student, notebook: Notebook, inputs: TensorBatch) -> Tensor:
    return at_answers(read(student, per_question(notebook, inputs), inputs.forced), inputs)


def decode(
    student: Student, notebook: Notebook, questions: Tensor, letters: int, usage: Usage
) -> Tensor:
    """The student's own answers, each letter its top token after its own earlier ones."""
    if not student.advances:
        return _decode_by_drafts(student, notebook, questions, letters, usage)
    tokens, written = questions.clone(), []
    with usage.reading(len(questions)):
        for _ in range(letters):
            logits, notebook = student.advance(notebook, tokens)
            written.append(logits_of(logits, tokens)[:, -1:].argmax(dim=-1))
            tokens = written[-1].clone()
    return torch.cat(written, dim=1)


def follow(student: Student, notebook: Notebook, tokens: Tensor, usage: Usage) -> Tensor:
    """The logits of a running task, whose cost is the state that is carried and one token's work.

    They are read in three calls, so that the scores rest on the states that are counted.
    """
    if not (usage.counting and student.advances):
        usage.wrote(notebook | {"the tokens so far": tokens[:, :-1]}, tokens[:, :-1])
        with usage.reading(len(tokens)):
            return read(student, notebook, tokens)
    parts, done, last = [], 0, tokens.shape[1] - 1
    for end in sorted({(last + 1) // 2, last, last + 1}):
        part = tokens[:, done:end].clone()
        notebook = usage.wrote(_notebook(notebook, tokens), tokens[:, :done])
        with usage.reading(part.numel()):
            logits, notebook = student.advance(notebook, part)
        parts.append(logits_of(logits, part))
        done = end
    return torch.cat(parts, dim=1)


def _decode_by_drafts(
    student: Student, notebook: Notebook, questions: Tensor, letters: int, usage: Usage
) -> Tensor:
    """Read a whole draft and replace it with the top tokens, until it no longer changes.

    For a causal student each pass settles at least one more letter, so the answer is the same as
    letter by letter. It usually takes far fewer passes.
    """
    drafts = questions.new_zeros(len(questions), letters)
    open_rows = torch.arange(len(questions), device=questions.device)
    for _ in range(letters):
        tokens = torch.cat([questions[open_rows], drafts[open_rows, :-1]], dim=1)
        with usage.reading(len(tokens)):
            redrafts = read(student, notebook, tokens)[:, -letters:].argmax(dim=-1)
        moving = (redrafts != drafts[open_rows])[:, :-1].any(dim=1)
        drafts[open_rows] = redrafts
        if not moving.any():
            break
        # Fewer rows would each bear more of the work that a batch shares.
        if not moving.all() and not usage.counting:
            open_rows, notebook = open_rows[moving], {k: v[moving] for k, v in notebook.items()}
    return drafts

"""Mark a student's answers, letter by letter."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from cogito.students.contract import Notebook, Student
from cogito.tasks.task import BLOCK_TOKENS, Batch, Stream
from cogito.trial.batch import Splitter, TensorBatch, in_parts
from cogito.trial.decoding import (
    at_answers,
    decode,
    follow,
    forced_logits,
    per_question,
    read,
    rehearse,
    write,
)
from cogito.trial.op_counter import Usage
from cogito.trial.products import quickest_products

# In nats. A letter that was ruled out costs this, so that means stay finite.
WORST_LOSS = 1e3
# Tokens marked at once. A GPU, or a student that goes token by token, needs many rows to be busy.
GPU_TOKENS, RUNNING_ROWS, MOST_TOKENS = 2**18, 128, 2**20
# A CPU decodes several long books at once, since each letter's dispatch is then shared.
CPU_ROWS, CPU_TOKENS = 16, 2**16
# Bytes of notebooks that a CPU copies for a book's several questions at once. More falls out of
# its cache, and is over twice as slow.
CPU_COPIES = 2**25
MOST_LOGITS = 2**26

Marked = tuple[list[NDArray[Any]], dict[str, NDArray[Any]]]


@dataclass(frozen=True)
class Predictions:
    """Each is (books, questions, letters), but for `depths`, which has no letters."""

    free: NDArray[np.bool_]
    forced: NDArray[np.bool_]
    losses: NDArray[np.float64]  # nats
    rehearsed: NDArray[np.bool_]
    depths: NDArray[np.float64]
    # For probes: what the student showed and what the task knows, with a row for each question.
    seen: dict[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.losses).any())

    def __add__(self, more: "Predictions") -> "Predictions":
        def joined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
            return {
                name: joined(x, second[name])
                if isinstance(x, dict)
                else np.concatenate([x, second[name]])
                for name, x in first.items()
            }

        return Predictions(**joined(vars(self), vars(more)))


def batch_tokens(running: bool, length: int, device: torch.device) -> int:
    tokens = max(BLOCK_TOKENS, min(CPU_ROWS * length, CPU_TOKENS))
    tokens = tokens if device.type == "cpu" else GPU_TOKENS
    return max(tokens, min(RUNNING_ROWS * length, MOST_TOKENS)) if running else tokens


def batches(
    stream: Stream, books: int, length: int, device: torch.device, draw: int = 0
) -> Iterable[Batch]:
    tokens = batch_tokens(stream.task.running, length, device)
    # Where the question is most of the length, a large vocabulary's logits would fill the memory.
    most = max(1, MOST_LOGITS // (stream.task.vocabulary * length))
    for batch in stream.blocks(books, length, tokens, draw):
        step = most if batch.positions is not None else len(batch.books)
        yield from (batch.take(slice(n, n + step)) for n in range(0, len(batch.books), step))


@torch.no_grad()
def predict(
    writer: Student,
    reader: Student,
    given: Iterable[Batch],
    device: torch.device,
    usage: Usage | None = None,
    probing: bool = False,
) -> Predictions:
    """`usage` counts the calls that give the free answers. `probing` also looks inside."""
    used = usage or Usage(counting=False)

    def predictions(inputs: TensorBatch) -> list[Marked]:
        with quickest_products(inputs.books):
            notebook, books = write(writer, inputs.books), len(inputs.books)
        notebook = used.wrote(notebook, inputs.books)
        times = len(inputs.questions) // books
        copied = sum(x.nbytes for x in notebook.values()) * times
        pieces = 1 + copied // CPU_COPIES if times > 1 and device.type == "cpu" else 1
        return [answered(*part) for part in in_parts((inputs, notebook), books, pieces)]

    def answered(inputs: TensorBatch, notebook: Notebook) -> Marked:
        copies, worked, answers = per_question(notebook, inputs), inputs, None
        # Decode first: until then the student has been shown no letter of these answers.
        running = not inputs.books.shape[1]
        letters = inputs.answers.shape[1] if inputs.positions is None else 0
        if letters or inputs.taught:
            inputs = inputs.untraced
            own = decode(reader, copies, inputs.questions, worked.taught + letters, used)
            inputs = inputs.traced(own[:, : worked.taught])
            answers = own[:, -letters:] if letters else None
        if letters:
            logits = forced_logits(reader, notebook, inputs)
        elif running:
            logits = at_answers(follow(reader, copies, inputs.forced, used), inputs)
        else:
            with used.reading(len(inputs.questions)):
                logits = at_answers(read(reader, copies, inputs.forced), inputs)
        forced = rehearsed = logits.argmax(dim=-1) == inputs.answers
        free = forced if answers is None else answers == inputs.answers
        losses = -logits.log_softmax(dim=-1).take_along_dim(inputs.answers[..., None], dim=-1)
        if probing and running and type(reader).rehearse is not Student.rehearse:
            trained = rehearse(reader, copies, inputs.forced, {}).logits
            rehearsed = at_answers(trained, inputs).argmax(dim=-1) == inputs.answers
        # A probe reads the task's own trace, so it is shown to the student that answers nothing.
        seen = writer.observe(inputs.books, dict(copies), worked.forced) if probing else {}
        seen |= {"tokens": worked.forced} if seen else {}
        shape = (len(inputs.books), -1, inputs.answers.shape[1])
        columns = (free, forced, losses.clamp(max=WORST_LOSS), rehearsed)
        return [x.cpu().numpy().reshape(shape) for x in columns], {
            name: (x.float() if x.is_floating_point() else x).cpu().numpy()
            for name, x in seen.items()
        }

    split, parts, depths, seen = Splitter(), [], [], defaultdict(list)
    for batch in given:
        inputs = TensorBatch.of(batch, device, reader.trace)
        marked = split(lambda parts: [x for inputs in parts for x in predictions(inputs)], inputs)
        known = batch.annotations | batch.traits if probing else {}
        known = {name: x.reshape(-1, *x.shape[2:]) for name, x in known.items()}
        for name, x in (item for some in (known, *(m[1] for m in marked)) for item in some.items()):
            seen[name].append(x)
        parts += [columns for columns, _ in marked]
        depths.append(batch.depths)
    free, forced, losses, rehearsed = map(np.concatenate, zip(*parts, strict=True))
    joined = {name: np.concatenate(pieces) for name, pieces in seen.items()}
    return Predictions(free, forced, losses, rehearsed, np.concatenate(depths), joined)

"""See what was really built: trace a forward pass, and measure what depends on what."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

import torch
from torch import Tensor, nn

from cogito.specs.results import Call, Reach, Wiring
from cogito.specs.size import Shape
from cogito.students.contract import Student
from cogito.tasks.task import Stream
from cogito.trial.decoding import write
from cogito.trial.op_counter import tensors
from cogito.trial.score.cost import book_and_question

DEEPEST_MODULE = 3
STRETCHES = 16
TOLERANCE = 1e-6


@torch.no_grad()
def wiring(
    student: Student, shape: Shape, stream: Stream, longest: int, device: torch.device
) -> Wiring:
    # A little over two windows, so that overlaps and a last partial window both show.
    length = max(min(2 * shape.window + 24, longest), stream.task.shortest)
    book, tokens = book_and_question(student, stream, length, device)
    length = book.shape[1]
    notebook = write(student, book)
    probe = Probe(student, shape.vocabulary)
    probed = min(shape.window, length) - 1
    back, ahead = probe.token_reach(book[:, :probed])
    return Wiring(
        write=_trace(student, lambda: student.write(book)),
        read=_trace(student, lambda: student.read(notebook, tokens)),
        notebook={name: tuple(entry.shape) for name, entry in notebook.items()},
        reach=Reach(
            probed=probed,
            back=back,
            ahead=ahead,
            length=length,
            note=probe.note_span(book),
            answer=probe.answer_spans(book, tokens),
        ),
    )


def _watch(student: Student, run: Callable[[], Any]) -> list[tuple[str, nn.Module, Any, Any]]:
    """Each module call in the order that it began: path, module, inputs and outputs."""
    paths = {module: path for path, module in student.named_modules() if path}
    calls: list[tuple[str, nn.Module, Any, Any]] = []
    open_calls: list[int] = []

    def began(module: nn.Module, inputs: Any) -> None:
        open_calls.append(len(calls))
        calls.append((paths[module], module, inputs, None))

    def ended(module: nn.Module, inputs: Any, outputs: Any) -> None:
        calls[open_calls.pop()] = (paths[module], module, inputs, outputs)

    hooks = [module.register_forward_pre_hook(began) for module in paths]
    hooks += [module.register_forward_hook(ended) for module in paths]
    try:
        run()
    finally:
        for hook in hooks:
            hook.remove()
    return calls


def _trace(student: Student, run: Callable[[], Any]) -> tuple[Call, ...]:
    first: dict[str, Call] = {}
    for path, module, inputs, outputs in _watch(student, run):
        if path.count(".") < DEEPEST_MODULE and path not in first:
            first[path] = Call(
                path=path,
                kind=type(module).__name__,
                inputs=tuple(tuple(x.shape) for x in tensors(inputs)[:1]),
                outputs=tuple(tuple(x.shape) for x in tensors(outputs)[:1]),
                parameters=sum(p.numel() for p in module.parameters()),
            )
    return tuple(first.values())


def _differs(a: Tensor, b: Tensor) -> Tensor:
    a, b = a.real.float(), b.real.float()
    return (a - b).abs() > TOLERANCE * a.nan_to_num(0, 0, 0).abs().max()


class Probe:
    def __init__(self, student: Student, vocabulary: int) -> None:
        self.student, self.vocabulary = student, vocabulary

    def altered(self, book: Tensor, start: int, stop: int) -> Tensor:
        book = book.clone()
        book[:, start:stop] = (book[:, start:stop] + 1) % self.vocabulary
        return book

    def token_reach(self, book: Tensor) -> tuple[int | None, int | None]:
        """How far a change spreads through the outputs that still have a state for each token."""
        length = book.shape[1]

        def states(tokens: Tensor) -> list[Tensor]:
            outputs = tensors(
                [c[3] for c in _watch(self.student, lambda: self.student.write(tokens))]
            )
            return [x for x in outputs if x.ndim == 3 and x.shape[:2] == book.shape]

        if not (before := states(book)):
            return None, None

        def spread(position: int) -> list[int]:
            after = states(self.altered(book, position, position + 1))
            moved = [_differs(a, b).any(dim=-1)[0] for a, b in zip(before, after, strict=False)]
            return [position, *torch.stack(moved).any(dim=0).nonzero().flatten().tolist()]

        return max(spread(0)) + 1, length - 1 - min(spread(length - 1))

    def note_span(self, book: Tensor) -> tuple[int, int] | None:
        """What the middle slot depends on, along whichever axes grow with the book."""
        length = book.shape[1]
        whole, half = write(self.student, book), write(self.student, book[:, : length // 2])
        axes = {
            name: axis
            for name, entry in whole.items()
            if name in half and entry.ndim == half[name].ndim
            for axis in range(entry.ndim)
            if entry.shape[axis] > half[name].shape[axis]
        }

        def sees(start: int, stop: int) -> bool:
            after = write(self.student, self.altered(book, start, stop))
            return any(
                whole[name].shape != after[name].shape
                or _differs(whole[name], after[name])
                .select(axis, whole[name].shape[axis] // 2)
                .any()
                for name, axis in axes.items()
            )

        if not sees(0, length):
            return None
        first = bisect_left(range(length), True, key=lambda at: sees(0, at + 1))
        return first, bisect_left(range(length), True, key=lambda at: not sees(at + 1, length))

    def answer_spans(self, book: Tensor, tokens: Tensor) -> tuple[tuple[int, int], ...]:
        """Tested a stretch at a time, with the first and the last token on their own."""
        length = book.shape[1]
        edges = sorted({1, length - 1, *(length * n // STRETCHES for n in range(STRETCHES + 1))})

        def logits(text: Tensor) -> Tensor:
            return self.student.read(write(self.student, text), tokens)

        before = logits(book)

        def matters(span: tuple[int, int]) -> bool:
            return bool(_differs(before, logits(self.altered(book, *span))).any())

        runs = [list(run) for seen, run in groupby(pairwise(edges), matters) if seen]
        return tuple((run[0][0], run[-1][1] - 1) for run in runs)

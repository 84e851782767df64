"""Checks that a student's score can only come from its notebook and the tokens before.

Each check compares two runs of the same shapes from the same random state, in float32, so dropout
and rounding raise no alarm.
"""

from collections.abc import Callable
from itertools import product

import safetensors.torch
import torch
from torch import Tensor

from cogito.config.tracebacks import blame
from cogito.specs.gate import AUDIT
from cogito.specs.jobs import Progress, StudentJob
from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.mixers.host import MixerStudent
from cogito.tasks.task import Batch, Stream
from cogito.trial.batch import TensorBatch
from cogito.trial.build import build, pack
from cogito.trial.decoding import Unsound, logits_of, read, rehearse, write
from cogito.trial.hardware import WorkerContext, is_accident

ROWS = 4
BYTES_AT_ONCE, TOKENS_AT_ONCE = 2**23, 2**11
LONGEST_BOOK, LONGEST_TRACE = 512, 32
MIXER_LENGTHS, MIXER_TOKENS = (3, 16, 70), 70 * 70
# Of the largest logit. Float32 rounding stays near 1e-6.
TOLERANCE = 5e-5
# Decoding changes shapes, and with them the rounding, which a top-k choice can magnify.
DECODING_TOLERANCE = 1e-2


@torch.no_grad()
def faults(job: StudentJob, shape: Shape, weights: bytes, context: WorkerContext) -> list[str]:
    """What is wrong with these weights, in training mode or in scoring mode."""
    stream = Stream(job.task, AUDIT, job.seed, job.relabel)
    length = max(min(job.length, LONGEST_BOOK), stream.task.shortest)
    batches = [stream.batch(index, ROWS, length) for index in range(2)]
    found: dict[str, str] = {}
    for mode in ("scoring", "training"):

        def fresh(training: bool = mode == "training") -> Student:
            return build(job.design, shape, 0, weights).to(context.device).train(training)

        try:
            probe = Probe(fresh, batches, shape.vocabulary, context.device)
            checks = [probe.mixers, probe.causality, probe.independence, probe.memory]
            if mode == "scoring":
                # What wraps round, or leaks a little, fades behind a long book.
                short = [stream.batch(0, ROWS, stream.task.shortest)] * 2
                checks.append(Probe(fresh, short, shape.vocabulary, context.device).causality)
                checks += [probe.decoding] if probe.student.advances else []
            for check in checks:
                context.report(Progress(phase="checking"))
                if check.__name__ not in found and (fault := check()):
                    found[check.__name__] = f"in {mode} mode, {fault}"
        except Unsound as error:
            return [str(error)]
    return list(found.values())


class Probe:
    def __init__(
        self,
        fresh: Callable[[], Student],
        batches: list[Batch],
        vocabulary: int,
        device: torch.device,
    ) -> None:
        self.fresh, self.student, self.vocabulary = fresh, fresh(), vocabulary
        inputs, other = (TensorBatch.of(batch, device, self.student.trace) for batch in batches)
        each = len(inputs.questions) // ROWS
        end = inputs.forced.shape[1] - max(inputs.taught - LONGEST_TRACE, 0)
        self.books, self.tokens = inputs.books, inputs.forced[::each, :end]
        self.other_books, self.other_tokens = other.books, other.forced[::each, :end]
        self.notebook = self.write(self.books)
        self.logits = self.read(self.notebook, self.tokens)

    def write(self, books: Tensor) -> Notebook:
        torch.manual_seed(0)
        return _copy(write(self.student, books.clone()))

    def read(self, notebook: Notebook, tokens: Tensor, student: Student | None = None) -> Tensor:
        torch.manual_seed(0)
        student, notebook, tokens = student or self.student, _copy(notebook), tokens.clone()
        if student.training:
            return rehearse(student, notebook, tokens, {}).logits.float()
        return read(student, notebook, tokens).float()

    def changed(self, logits: Tensor, tolerance: float = TOLERANCE) -> Tensor:
        """(rows, time): where these logits differ from the first reading."""
        return _differs(self.logits, logits, tolerance)

    def causality(self) -> str | None:
        if self.changed(self.read(self.notebook, self.tokens)).any():
            return "the same notebook and tokens gave different logits, so `read` keeps state"
        random, time = torch.Generator().manual_seed(0), self.tokens.shape[1]
        # Several positions are tried in one call, each on its own copy of the rows.
        size = sum(entry.nbytes for entry in self.notebook.values())
        copies = max(1, min(time - 1, BYTES_AT_ONCE // (size + 1), TOKENS_AT_ONCE // (ROWS * time)))
        notebook = {name: torch.cat([entry] * copies) for name, entry in self.notebook.items()}
        tokens = self.tokens.repeat(copies, 1)
        usual = self.read(notebook, tokens) if copies > 1 else self.logits
        for start in range(1, time, copies):
            cuts = torch.arange(start, start + copies).repeat_interleave(ROWS).clamp(max=time - 1)
            shift = torch.randint(1, self.vocabulary, tokens.shape, generator=random)
            later, cuts = (tokens + shift.to(tokens)) % self.vocabulary, cuts[:, None].to(tokens)
            # Half of the rows repeat one token, whose extreme sums can upset a top-k or a maximum.
            later[1::2] = later.gather(1, cuts)[1::2]
            kept = torch.arange(time, device=tokens.device) < cuts
            logits = self.read(notebook, torch.where(kept, tokens, later))
            if (leaks := _differs(usual, logits, TOLERANCE) & kept).any():
                row = int(leaks.any(dim=1).nonzero()[0]) // ROWS * ROWS
                first = int(leaks[row : row + ROWS].any(dim=0).nonzero()[0])
                return (
                    f"later tokens change earlier logits: position {first} is the first to see "
                    f"ahead, to position {int(cuts[row])} or beyond"
                )
        return None

    def mixers(self) -> str | None:
        """Each layer alone, since a leak within the book never shows in the question's logits."""
        if not isinstance(student := self.student, MixerStudent):
            return None
        random, width = torch.Generator().manual_seed(0), student.embed.table.embedding_dim
        layers = list(zip(student.mixers, student.carriers, strict=True))
        for layer, carrier in layers:
            if carrier.carries_wrongly:
                return (
                    f"{type(layer).__name__} gives other outputs when it goes on from its state "
                    "than when it reads all the tokens at once. Return all that it depends on"
                )
        for (layer, carrier), time in product(layers, (*MIXER_LENGTHS, self.books.shape[1] or 2)):
            # Row n keeps its first `cuts[n]` inputs. Every cut is tried, but on a long input.
            cuts = torch.linspace(1, time, min(time, MIXER_TOKENS // time)).long()
            x, other = torch.randn(2, 1, time, width, generator=random).to(self.books.device)
            kept = (torch.arange(time) < cuts[:, None]).to(x.device)
            outputs = []
            try:
                for inputs in (x.repeat(len(cuts), 1, 1), torch.where(kept[..., None], x, other)):
                    torch.manual_seed(0)
                    outputs.append(carrier.whole(inputs).float())
            except Exception as error:
                if is_accident(error):
                    raise
                continue  # it need not take a length that the exam never gives it
            if (leaks := _differs(outputs[0], outputs[1], TOLERANCE) & kept).any():
                row, first = leaks.nonzero()[0].tolist()
                return (
                    f"{type(layer).__name__} is not causal: on {time} tokens, its output at "
                    f"position {first} changes with the input at position {cuts[row]} or beyond"
                )
        return None

    def independence(self) -> str | None:
        for row in (0, ROWS - 1):
            books, tokens = self.other_books.clone(), self.other_tokens.clone()
            books[row], tokens[row] = self.books[row], self.tokens[row]
            if self.changed(self.read(self.write(books), tokens))[row].any():
                return "the rows of a batch are not independent: other rows change a row's logits"
        return None

    def memory(self) -> str | None:
        saved = safetensors.torch.load(pack(self.notebook))
        saved = {name: saved[name].to(entry.device) for name, entry in self.notebook.items()}
        # Another book overwrites whatever was kept outside the student.
        if self.write(self.other_books).keys() != self.notebook.keys():
            return "the names of the notebook's entries depend on the book, and so carry it"
        stranger = self.fresh()
        kept = "something other than the notebook crosses from `write` to `read`: a fresh student"
        try:
            logits = self.read(saved, self.tokens, stranger)
        except Exception as error:
            if is_accident(error):
                raise
            return f"{kept} fails on a saved notebook, with {blame(error)}"
        if self.changed(logits).any():
            return f"{kept} reads a saved notebook differently"
        used = _copy(self.notebook)
        stranger.read(dict(used), self.tokens.clone())
        if self.changed(self.read(used, self.tokens, stranger)).any():
            return "`read` changes the notebook, so one question can inform the next"
        return None

    def decoding(self) -> str | None:
        self.write(self.books)
        notebook, steps = _copy(self.notebook), []
        for tokens in self.tokens.split(1, dim=1):
            logits, notebook = self.student.advance(notebook, tokens.clone())
            steps.append(logits_of(logits, tokens).float())
        if self.changed(torch.cat(steps, dim=1), DECODING_TOLERANCE).float().mean() > 0.1:
            return "reading token by token gives other logits than reading all the tokens at once"
        return None


def _differs(first: Tensor, second: Tensor, tolerance: float) -> Tensor:
    scale = float(first.nan_to_num(0, 0, 0).abs().max())
    return ~second.isclose(first, rtol=0, atol=tolerance * scale, equal_nan=True).all(dim=-1)


def _copy(notebook: Notebook) -> Notebook:
    return {name: entry.clone() for name, entry in notebook.items()}

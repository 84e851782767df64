"""Training steps, scoring, long books and decoding, each against its plain form."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from benchmarks import plain
from benchmarks.timing import Row, race
from cogito.config.catalog import shipped
from cogito.config.load_design import load_design
from cogito.specs.base import length_label
from cogito.specs.gate import Gate
from cogito.specs.jobs import SurveyJob
from cogito.specs.size import Shape, Size
from cogito.students import notebook, windows
from cogito.students.contract import Student
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Batch, Stream
from cogito.trial.batch import TensorBatch
from cogito.trial.build import build
from cogito.trial.hardware import WorkerContext, tune_process
from cogito.trial.op_counter import MemoryMeter
from cogito.trial.score.cost import carry
from cogito.trial.score.predictions import predict
from cogito.trial.sizing import fit
from cogito.trial.survey import survey
from cogito.trial.train.compile import compile_blocks
from cogito.trial.train.step import Learner

LEVELS = {
    "quick": "lookup",
    "million": "lookup",
    "hops": "up-to-two",
    "state": "mod37",
    "ledger": "arithmetic",
}
# Small enough that the weights stay as they started, however many steps are timed.
SCALE = 0.01

# The same layers in transformers, at the same state.
TRANSFORMERS: dict[str, dict[str, Any]] = {
    "mamba2": {"hf": "mamba2", "options": {"num_heads": 4, "state_size": 32, "chunk_size": 32}},
    "gated-deltanet": {"hf": "qwen3_5_text", "options": {"layer_types": "linear_attention"}},
}

gate_named = cache(load_gate)


def transformers_design(name: str, folder: Path) -> str:
    (path := folder / f"{name}.yaml").write_text(json.dumps({"name": name} | TRANSFORMERS[name]))
    return str(path)


def offline_designs() -> list[str]:
    return [name for name in shipped("design") if not load_design(name).backbone]


class Machine:
    def __init__(self, device: str | None) -> None:
        torch.set_num_threads(1)
        self.hardware = survey(SurveyJob(device=device), WorkerContext(torch.device("cpu")))
        self.context = WorkerContext(torch.device(self.hardware.devices[0]))
        self._rates: dict[str, float] = {}

    def rate(self, precision: str) -> float:
        """Operations a second in a large product, on one core or card, by its quickest library."""
        if precision not in self._rates:
            side = 1024 if self.context.device.type == "cpu" else 8192
            x = torch.randn(side, side, device=self.context.device, dtype=getattr(torch, precision))
            works: list[Callable[[], object]] = [lambda: x @ x]
            if x.is_cpu and precision == "float32":
                works.append(lambda: x.numpy() @ x.numpy())
            if x.is_cpu and precision == "float32" and torch.backends.mkldnn.is_available():
                works.append(partial(torch.nn.functional.linear, x.to_mkldnn(), x.to_mkldnn()))
            self._rates[precision] = 2 * side**3 / min(race(*works, wait=self.context.wait))
        return self._rates[precision]

    def race(self, *works: Any, warm: int = 1, least: int = 2) -> list[float]:
        """The first work is cogito's, and the rest are plain."""

        def between(index: int) -> None:
            plain.untune_process() if index else tune_process()

        return race(*works, warm=warm, least=least, wait=self.context.wait, between=between)


@dataclass(frozen=True)
class Case:
    machine: Machine
    design: str
    size: str | None = None  # by default the gate's

    @cached_property
    def gate(self) -> Gate:
        return gate_named(load_design(self.design).gate)

    @cached_property
    def stream(self) -> Stream:
        return Stream(self.gate.level(LEVELS[self.gate.name]).task, "bench", 0)

    @cached_property
    def budget(self) -> Size:
        return self.gate.size(self.size or self.gate.sizes[0].name)

    @cached_property
    def shape(self) -> Shape:
        return fit(load_design(self.design), self.budget, self.stream.task.vocabulary).shape

    @cached_property
    def precision(self) -> str:
        return self.machine.hardware.suited(self.budget.parameters).precision

    def student(self) -> Student:
        return build(load_design(self.design), self.shape).to(self.machine.context.device)

    def learner(self, precision: str) -> Learner:
        recipe = self.gate.levels[0].recipe
        return Learner(self.student(), self.stream, recipe, precision, self.machine.context)

    def label(self, rows: int, length: int) -> str:
        return f"{self.budget.name}, {rows} x {length_label(length)}"

    def step(self, rows: int, length: int, fused: bool = False, eager: str = "float32") -> Row:
        """`eager` is the baseline's precision."""
        machine, batch = self.machine, self.stream.batch(0, rows, length)
        fast = self.learner(self.precision)
        slow = plain.PlainLearner(self.learner(eager), self.gate.levels[0].recipe, SCALE)
        with MemoryMeter() as meter:
            fast.backward(fast.on_device(batch))
            fast.optimiser.step()
        if fused:
            compile_blocks(fast.student)
        ours, theirs = machine.race(
            lambda: fast.step(batch, SCALE),
            lambda: slow.step(batch),
            warm=2 if machine.context.device.type == "cpu" else 4,
            least=7,
        )
        group = "compiled step" if fused else "step"
        share = meter.operations / ours / machine.rate(self.precision)
        against = "plain" if eager == "float32" else f"eager {eager}"
        return Row(group, self.design, self.label(rows, length), ours, theirs, against, share)

    def _predict(self, student: Student, batch: Batch) -> None:
        with self.machine.context.autocast(self.precision):
            predict(student, student, [batch], self.machine.context.device)

    def scoring(self, rows: int, length: int) -> Row:
        machine, student = self.machine, self.student().eval()
        batch = self.stream.batch(0, rows, length)
        inputs = TensorBatch.of(batch, machine.context.device, student.trace)
        ours, theirs = machine.race(
            lambda: self._predict(student, batch), lambda: plain.score(student, inputs), warm=0
        )
        with MemoryMeter() as meter:
            self._predict(student, batch)
        share = meter.operations / ours / machine.rate(self.precision)
        return Row("scoring", self.design, self.label(rows, length), ours, theirs, rate_share=share)

    @torch.no_grad()
    def long_book(self, length: int) -> Row:
        """One book and one question. The baseline writes the book all at once."""
        machine, student = self.machine, self.student().eval()
        inputs = TensorBatch.of(self.stream.batch(0, 1, length), machine.context.device)

        def answer(precision: str = self.precision) -> None:
            with machine.context.autocast(precision):
                student.read(student.write(inputs.books), inputs.forced[:1])

        def at_once() -> None:
            with (
                patch.multiple(notebook, CPU_CHUNK=2**62, GPU_CHUNK=2**62),
                patch.object(windows, "CHUNK", 2**62),
            ):
                answer("float32")

        ours, theirs = machine.race(answer, at_once, warm=int(machine.context.device.type != "cpu"))
        with MemoryMeter() as meter:
            answer()
        share = meter.operations / ours / machine.rate(self.precision)
        note = f"{meter.peak_bytes / 1e6:.0f} MB"
        return Row(
            "long book", self.design, self.label(1, length), ours, theirs, "plain", share, note
        )


@torch.no_grad()
def decoding(machine: Machine, rows: int, seen: int, fed: int = 16) -> Iterator[Row]:
    """The time for each token of a running task, with a cache of `seen` tokens behind it."""
    case = Case(machine, "ict-dense")
    tokens = TensorBatch.of(
        case.stream.batch(0, rows, seen + fed), machine.context.device
    ).questions
    arms = {"full-attention": 1, "written-state": 1, "ict-dense": 1, "ict-sparse": 2}

    def feeder(name: str, block: int) -> Any:
        design = load_design(name)
        shape = fit(design, case.gate.sizes[0], case.stream.task.vocabulary).shape
        student = build(design, shape).to(machine.context.device).eval()
        start = carry(student, tokens[:, :seen])

        def feed() -> None:
            state = start
            for part in tokens[:, seen:].split(block, dim=1):
                state = student.advance(state, part)[1]

        return feed

    tune_process()
    times = race(*(feeder(*arm) for arm in arms.items()), wait=machine.context.wait)
    for name, seconds in list(zip(arms, times, strict=True))[1:]:
        label = f"{rows} rows, after {length_label(seen)}"
        yield Row("a token", name, label, seconds / fed, times[0] / fed, "full-attention")

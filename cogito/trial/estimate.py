"""Time a few steps on short books, and scale them by counted operations to each level."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import torch

from cogito.specs.gate import AUDIT, Level
from cogito.specs.jobs import EstimateJob, Progress
from cogito.specs.results import Estimate
from cogito.students.contract import Student
from cogito.tasks.task import Batch, Stream
from cogito.trial.batch import TensorBatch
from cogito.trial.build import build
from cogito.trial.decoding import forced_logits, write
from cogito.trial.hardware import WorkerContext
from cogito.trial.op_counter import MemoryMeter
from cogito.trial.score.predictions import batch_tokens, predict
from cogito.trial.sizing import fit
from cogito.trial.train.step import Learner

TIMED_LENGTH, GPU_LENGTH = 512, 4096
# A timed batch on a CPU has at most this product of tokens and parameters.
CPU_WORK = 2**33
# Weights, gradients and two moments, in float32.
BYTES_PER_PARAMETER = 16


def estimate(job: EstimateJob, context: WorkerContext) -> dict[str, Estimate]:
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    student = build(job.design, fitted.shape).to(context.device)
    level = max(job.levels, key=lambda level: (not level.weights_of, level.length))
    stream = Stream(level.task, AUDIT, 0)
    on_cpu = context.device.type == "cpu"
    length = max(min(level.length, TIMED_LENGTH if on_cpu else GPU_LENGTH), stream.task.shortest)
    rows = level.recipe.rows(length)
    parameters = sum(p.numel() for p in student.parameters() if p.requires_grad)
    if on_cpu:
        rows = max(1, min(rows, CPU_WORK // (length * max(parameters, 1))))
    # The least batch gives what a step or a call costs at any size: its dispatch, and the update.
    sizes = (1, stream.task.shortest), (rows, length)
    least, batch = (stream.batch(0, *size) for size in sizes)
    learner = Learner(student, stream, level.recipe, job.precision, context)

    def score(given: Batch) -> None:
        with context.autocast(job.precision):
            predict(student, student, [given], context.device)

    with MemoryMeter() as meter:
        learner.backward(learner.on_device(batch))
    steps = [_seconds(partial(learner.step, x, 0), context) for x in (least, batch)]
    student.eval()
    calls = [_seconds(partial(score, x), context) for x in (least, batch)]
    timed = [books * _forward(student, stream, n, context).operations for books, n in sizes]

    def scaled(level: Level) -> Estimate:
        context.report(Progress(phase="timing"))
        operations, peak = _extrapolate(student, level, context)
        books = level.recipe.rows(level.length)
        at_once = batch_tokens(level.running, level.length, context.device) // level.length
        at_once = max(1, min(at_once, level.books))
        if not level.weights_of:
            # Graphs keep a step's tensors in a pool of their own, beside those of plain steps.
            peak = meter.peak_bytes * books * level.length / (rows * length)
            peak *= 2 if learner.replay else 1
        return Estimate(
            seconds_per_step=along(timed, steps, books * operations),
            seconds_per_book=along(timed, calls, at_once * operations) / at_once,
            peak_bytes=round(peak) + BYTES_PER_PARAMETER * parameters,
        )

    return {level.name: scaled(level) for level in job.levels}


def along(operations: Sequence[float], seconds: Sequence[float], wanted: float) -> float:
    """The seconds for these many operations, on the line through two timings."""
    if operations[1] < 2 * operations[0]:  # too near for a slope
        return seconds[1] * wanted / operations[1]
    slope = max(seconds[1] - seconds[0], 0) / (operations[1] - operations[0])
    return min(seconds) + slope * max(wanted - operations[0], 0)


def _seconds(work: Callable[[], object], context: WorkerContext) -> float:
    """The quickest of up to four runs, or a second on a CPU. A GPU's fourth step is a replay."""
    times: list[float] = []
    while len(times) < 4 and (sum(times) < 1 or context.device.type == "cuda"):
        began = time.monotonic()
        work()
        context.wait()
        times.append(time.monotonic() - began)
    return min(times)


@torch.no_grad()
def _forward(student: Student, stream: Stream, length: int, context: WorkerContext) -> MemoryMeter:
    inputs = TensorBatch.of(stream.batch(0, 1, length), context.device, student.trace)
    with MemoryMeter() as meter:
        forced_logits(student, write(student, inputs.books), inputs)
    return meter


def _extrapolate(student: Student, level: Level, context: WorkerContext) -> tuple[float, float]:
    """One book's operations, which grow at most with the square of its length, and its memory."""
    stream = Stream(level.task, AUDIT, 0)
    unit = max(TIMED_LENGTH, stream.task.shortest)
    if level.length <= 2 * unit:
        meter = _forward(student, stream, level.length, context)
        return meter.operations, meter.peak_bytes
    short, long = (_forward(student, stream, n * unit, context) for n in (1, 2))
    times = level.length / unit
    square = max(0, (long.operations - 2 * short.operations) / 2)
    slope = long.operations - short.operations - 3 * square
    operations = short.operations + slope * (times - 1) + square * (times**2 - 1)
    return operations, short.peak_bytes + (long.peak_bytes - short.peak_bytes) * (times - 1)

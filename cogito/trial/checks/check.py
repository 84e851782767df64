"""Inspect an untrained student: integrity, wiring, cost, and whether it copies another."""

import hashlib
import time
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from cogito.specs.gate import AUDIT
from cogito.specs.jobs import CheckJob, Progress, WiringJob
from cogito.specs.results import Check, Signature, Wiring
from cogito.students.contract import Student
from cogito.tasks.task import Stream
from cogito.trial.batch import TensorBatch
from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import faults
from cogito.trial.checks.wiring import wiring
from cogito.trial.decoding import read, write
from cogito.trial.hardware import WorkerContext
from cogito.trial.op_counter import Observer
from cogito.trial.score.cost import cost
from cogito.trial.score.predictions import predict
from cogito.trial.sizing import fit
from cogito.trial.train.step import training_loss

REHEARSED = 512  # tokens at most
PATIENCE_SECONDS = 3


def check(job: CheckJob, context: WorkerContext) -> Check:
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    student = build(job.design, fitted.shape, job.seed).to(context.device).eval()
    if found := faults(job, fitted.shape, pack(student.state_dict()), context):
        return Check(fit=fitted, faults=tuple(found), wiring=None, costs={})
    stream, costs = Stream(job.task, AUDIT, job.seed), {}
    for length in (max(n, stream.task.shortest) for n in job.cost_lengths):
        context.report(Progress(phase="measuring"))
        costs[length] = cost(student, student, stream, length, context.device)
    _rehearse_the_exam(build(job.design, fitted.shape, job.seed), job, stream, context)
    tried = _longest_book(student, job, stream, max(costs), context)
    built = wiring(student, fitted.shape, stream, max(costs), context.device)
    signed = signature(
        student, TensorBatch.of(stream.batch(0, 2, min(costs)), context.device, student.trace)
    )
    return Check(
        fit=fitted, faults=(), wiring=built, costs=costs, signature=signed, longest_tried=tried
    )


def _rehearse_the_exam(
    student: Student, job: CheckJob, stream: Stream, context: WorkerContext
) -> None:
    """A step and a score at the exam's precision, on the shortest book and on the level's."""
    student.to(context.device)
    for length in (stream.task.shortest + 1, max(min(job.length, REHEARSED), stream.task.shortest)):
        batch = stream.batch(0, 2, length)
        with context.autocast(job.precision):
            predict(student.eval(), student, [batch], context.device)
            inputs = TensorBatch.of(batch, context.device, student.trace)
            loss = training_loss(student.train(), inputs)
        if loss.requires_grad:
            loss.backward()


def _longest_book(
    student: Student, job: CheckJob, stream: Stream, length: int, context: WorkerContext
) -> int:
    """One book at a time, of growing length, up to the gate's longest or until one is slow."""
    seconds = 0.0
    while length < job.longest and seconds < PATIENCE_SECONDS:
        if stream.task.refusal(longer := min(4 * length, job.longest)):
            break
        context.report(Progress(phase="measuring"))
        length, began = longer, time.monotonic()
        inputs = TensorBatch.of(stream.batch(0, 1, length), context.device, student.trace)
        with torch.no_grad(), context.autocast(job.precision):
            read(student, write(student, inputs.books), inputs.forced[:1])
        seconds = time.monotonic() - began
    return length


def wiring_job(job: WiringJob, context: WorkerContext) -> Wiring:
    shape = fit(job.design, job.size, job.vocabulary, job.words).shape
    student = build(job.design, shape).to(context.device).eval()
    return wiring(student, shape, Stream(job.task, AUDIT, 0), job.longest, context.device)


class Trace(Observer):
    def __init__(self) -> None:
        super().__init__()
        self.hash = hashlib.sha256()

    def observe(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        def described(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor):
                return leaf if isinstance(leaf, int | float | str | torch.dtype) else None
            written_out = func is torch.ops.aten.lift_fresh.default
            return leaf.tolist() if written_out else (leaf.shape, leaf.dtype)

        self.hash.update(repr((str(func), *map(described, tree_leaves((args, kwargs))))).encode())


def signature(student: Student, inputs: TensorBatch) -> Signature:
    """It tells a copy from a change, by what it runs and how its weights start."""
    # Constants that are not saved with the weights count too.
    saved = student.state_dict()
    unsaved = [x for name, x in student.named_buffers() if name not in saved]
    unsaved += [x for m in student.modules() for x in vars(m).values() if isinstance(x, Tensor)]
    start = [x.detach().real.float().nan_to_num(0, 0, 0) for x in (*saved.values(), *unsaved)]
    moments = [(x.numel(), x.mean().item(), x.std(correction=0).item()) for x in start if x.numel()]
    student.shares_notebook = False  # which a renamed subclass would not inherit
    with Trace() as trace:
        if (loss := training_loss(student.train(), inputs)).requires_grad:
            loss.backward()
    return Signature(operations=trace.hash.hexdigest(), moments=tuple(moments))

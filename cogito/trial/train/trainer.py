"""The one trainer. It never branches on the design."""

import hashlib
import time
from collections.abc import Callable

import torch

from cogito.specs.gate import SELECTION, TRAINING
from cogito.specs.jobs import Progress, TrainJob
from cogito.specs.results import Fit, Point, Trial, Try
from cogito.students.contract import Student
from cogito.tasks.task import Stream
from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import faults
from cogito.trial.hardware import WorkerContext
from cogito.trial.score.predictions import batches, predict
from cogito.trial.sizing import fit
from cogito.trial.train import checkpoint
from cogito.trial.train.checkpoint import Checkpoint, TrainState
from cogito.trial.train.compile import compile_blocks, repays
from cogito.trial.train.schedule import Schedule
from cogito.trial.train.step import Learner


def train(job: TrainJob, context: WorkerContext) -> tuple[Trial, bytes | None]:
    """Train, try again if that fails on the selection stream, and keep the better try."""
    began = time.monotonic()
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    tries: list[Try] = []
    saved: list[bytes] = []
    if resumed := Checkpoint(job.checkpoint) if job.checkpoint else None:
        tries, saved = list(resumed.state.tries), resumed.weights
        began -= resumed.state.seconds
    due = time.monotonic() + checkpoint.interval(fitted.parameters)

    def keep(learner: Learner, schedule: Schedule, seconds: float) -> bytes | None:
        nonlocal due
        if (now := time.monotonic()) < due:
            return None
        due = now + checkpoint.interval(fitted.parameters)
        state = TrainState(
            tries=tries, seconds=now - began, try_seconds=seconds, schedule=schedule.state
        )
        return checkpoint.save(state, saved, learner)

    def ended(**fields: object) -> Trial:
        known = {"fit": fitted, "tries": tries, "seconds": time.monotonic() - began}
        return Trial.model_validate(known | fields)

    for attempt in range(len(tries), 1 if job.pass_line is None else 2):
        student = _initial(job, fitted, context, attempt)
        if found := faults(job, fitted.shape, pack(student.state_dict()), context):
            return ended(outcome="unsound", detail=f"before training, {found[0]}"), None
        tries.append(_try(job, student, context, attempt, resumed, keep))
        resumed = None
        saved.append(pack(student.state_dict()))
        if (tries[-1].selection or 0) >= (job.pass_line or 0):
            break
    scores = {index: t.selection for index, t in enumerate(tries) if t.selection is not None}
    if not scores:
        return ended(outcome="diverged", detail="the loss became NaN on every try"), None
    chosen = max(scores, key=scores.__getitem__)
    if found := faults(job, fitted.shape, saved[chosen], context):
        return ended(outcome="unsound", detail=f"after training, {found[0]}"), None
    digest = hashlib.sha256(saved[chosen]).hexdigest()
    return ended(outcome="finished", chosen=chosen, weights=digest), saved[chosen]


def _initial(job: TrainJob, fitted: Fit, context: WorkerContext, attempt: int) -> Student:
    seed = 2 * job.seed + attempt
    student = build(job.design, fitted.shape, seed, context.weights)
    if attempt and context.weights:
        # A warm start's second try moves part of the way to a new initialisation.
        fresh = build(job.design, fitted.shape, seed)
        for old, new in zip(student.parameters(), fresh.parameters(), strict=True):
            old.data.lerp_(new.data, job.recipe.retry_renewal)
    return student.to(context.device)


def _try(
    job: TrainJob,
    student: Student,
    context: WorkerContext,
    attempt: int,
    resumed: Checkpoint | None,
    keep: Callable[[Learner, Schedule, float], bytes | None],
) -> Try:
    began, recipe = time.monotonic(), job.recipe
    torch.manual_seed(2 * job.seed + attempt)  # for dropout
    training = Stream(job.task, TRAINING, job.seed)
    selection = Stream(job.task, SELECTION, job.seed)
    schedule = Schedule(recipe, training.task.shortest, job.length, job.pass_line)
    scale = job.design.step_scale * job.size.step_scale * recipe.retry_step_scale**attempt
    learner = Learner(student, training, recipe, job.precision, context)
    if resumed:
        resumed.restore(learner)
        schedule.resume(resumed.state.schedule)
        began -= resumed.state.try_seconds
    if repays(job, context.device):
        compile_blocks(student)

    def look(books: int, length: int) -> Point | None:
        student.eval()
        with context.autocast(job.precision):
            given = batches(selection, books, length, context.device)
            predictions = predict(student, student, given, context.device)
        student.train()
        if predictions.diverged:
            return None
        loss = float(predictions.losses.mean())
        return Point(step=schedule.step, length=length, loss=loss, accuracy=predictions.free.mean())

    point = None
    while schedule.step < schedule.end:
        batch = training.batch(
            schedule.step, recipe.rows(schedule.length), schedule.training_length
        )
        learner.step(batch, scale * schedule.scale)
        if schedule.tick():
            if not (point := look(recipe.check_books, schedule.length)):
                break
            schedule.observe(point)
        context.report(
            Progress(
                phase="training",
                done=schedule.step,
                total=schedule.end,
                attempt=attempt + 1,
                point=point,
                checkpoint=keep(learner, schedule, time.monotonic() - began),
            )
        )
    last = look(recipe.selection_books, job.length) if schedule.step == schedule.end else None
    return Try(
        step_scale=scale,
        steps=schedule.step,
        extended=schedule.extended,
        seconds=time.monotonic() - began,
        selection=last.accuracy if last else None,
        curve=(*schedule.curve, *filter(None, [last])),
    )

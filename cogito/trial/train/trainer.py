"""The one trainer. It never branches on the design."""

import hashlib
import time
from collections.abc import Iterator

import torch

from cogito.specs.gate import SELECTION, TRAINING
from cogito.specs.jobs import Progress, TrainJob
from cogito.specs.results import Point, Trial, Try
from cogito.stats import Z, standard_error
from cogito.students.contract import Student
from cogito.tasks.task import Batch, Stream
from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import faults
from cogito.trial.hardware import WorkerContext
from cogito.trial.score.predictions import Predictions, batches, predict
from cogito.trial.sizing import fit
from cogito.trial.train import checkpoint, race
from cogito.trial.train.checkpoint import TrainState
from cogito.trial.train.compile import compile_blocks, repays
from cogito.trial.train.schedule import Schedule
from cogito.trial.train.step import Learner

# Of the pass line. An untrained student that gets this much on a few books is given more.
SUSPECT = 0.75


def train(job: TrainJob, context: WorkerContext) -> tuple[Trial, bytes | None]:
    """Try step sizes until one passes on the selection stream, and keep the best try."""
    return _Trainer(job, context).run()


class _Trainer:
    def __init__(self, job: TrainJob, context: WorkerContext) -> None:
        self.job, self.context, self.began = job, context, time.monotonic()
        self.training, self.selection = (
            Stream(job.task, name, job.seed, job.relabel) for name in (TRAINING, SELECTION)
        )
        self.fit = fit(job.design, job.size, job.vocabulary, self.training.spelled(job.words))
        self.progress = Progress(phase="training")
        self.tries: list[Try] = []
        self.saved: list[bytes] = []  # for each try, its weights, or all its state if it is paused
        if job.checkpoint:
            state, self.saved = checkpoint.load(job.checkpoint)
            self.tries, self.began = list(state.tries), self.began - state.seconds
        self.due = time.monotonic() + checkpoint.interval(self.fit.parameters)

    def run(self) -> tuple[Trial, bytes | None]:
        job = self.job
        # The check after training decides. This one saves the training of code that is untried.
        untried = (job.design.own_code or job.design.hf) and not (job.weights or job.checkpoint)
        if untried and (found := self._faults(pack(self._initial(0).state_dict()))):
            return self._ended(outcome="unsound", detail=f"before training, {found[0]}"), None
        while move := race.next_move(self.tries, job.recipe, job.pass_line, job.hasty):
            self._train(move)
        if (chosen := race.best(self.tries, job.pass_line)) is None:
            return self._ended(outcome="diverged", detail="the loss became NaN on every try"), None
        if found := self._faults(weights := self.saved[chosen]):
            return self._ended(outcome="unsound", detail=f"after training, {found[0]}"), None
        kept = {"chosen": chosen, "weights": hashlib.sha256(weights).hexdigest()}
        return self._ended(outcome="finished", untrained=self._untrained(), **kept), weights

    def _faults(self, weights: bytes) -> list[str]:
        return faults(self.job, self.fit.shape, weights, self.context)

    def _ended(self, **fields: object) -> Trial:
        known = {"fit": self.fit, "tries": self.tries, "relabelled": bool(self.job.relabel)}
        return Trial.model_validate(known | fields | {"seconds": time.monotonic() - self.began})

    def _seed(self, attempt: int) -> int:
        """A CPU's generator takes only the low 32 bits."""
        return 2 * self.job.seed + attempt % 2 + attempt // 2 * 2**30

    def _initial(self, attempt: int) -> Student:
        job, seed, weights = self.job, self._seed(attempt), self.context.weights
        student = build(job.design, self.fit.shape, seed, weights)
        if attempt and weights:
            # A warm start's later tries move part of the way to a new initialisation.
            fresh = build(job.design, self.fit.shape, seed)
            for old, new in zip(student.parameters(), fresh.parameters(), strict=True):
                old.data.lerp_(new.data, job.recipe.retry_renewal)
        return student.to(self.context.device)

    def _untrained(self) -> float | None:
        """The accuracy of weights that have had no training at all, at any level."""
        job, recipe = self.job, self.job.recipe
        if job.pass_line is None or job.design.backbone:
            return None
        student = build(job.design, self.fit.shape, self._seed(0)).to(self.context.device)
        accuracy = self._look(student, min(recipe.check_books, 16), job.length).free.mean()
        if accuracy >= SUSPECT * job.pass_line:
            accuracy = self._look(student, recipe.selection_books, job.length).free.mean()
        return float(accuracy)

    def _look(self, student: Student, books: int, length: int) -> Predictions:
        device = self.context.device

        def given() -> Iterator[Batch]:
            for batch in batches(self.selection, books, length, device):
                self.context.report(self.progress)  # so that a long look is not taken for a hang
                yield batch

        with self.context.autocast(self.job.precision):
            predictions = predict(student.eval(), student, given(), device)
        student.train()
        return predictions

    def _clearance(self, student: Student, last: Predictions) -> float | None:
        def above(predictions: Predictions, line: float) -> float:
            by_book = predictions.free.mean(axis=(1, 2))
            return float(by_book.mean() - Z * standard_error(by_book) - line)

        if (line := self.job.pass_line) is None:
            return None
        clearance = above(last, line)
        if self.job.further and last.free.mean() >= line:
            return min(clearance, above(self._look(student, *self.job.further), line))
        return clearance

    def _train(self, move: race.Move) -> None:
        job, recipe, attempt, began = self.job, self.job.recipe, move.attempt, time.monotonic()
        student = self._initial(attempt)
        torch.manual_seed(self._seed(attempt))  # for dropout
        shortest = self.training.task.shortest
        schedule = Schedule(recipe, shortest, job.length, job.pass_line, job.futile_at, job.hasty)
        scale = job.design.step_scale * job.size.step_scale * move.scale
        learner = Learner(student, self.training, recipe, job.precision, self.context)
        if attempt < len(self.tries):
            checkpoint.resume(self.saved[attempt], learner, schedule)
            began -= self.tries[attempt].seconds
        if repays(job, self.context.device):
            compile_blocks(student)

        def point_of(predictions: Predictions, length: int) -> Point | None:
            if predictions.diverged:
                return None
            loss, accuracy = float(predictions.losses.mean()), predictions.free.mean()
            return Point(step=schedule.step, length=length, loss=loss, accuracy=accuracy)

        def note(
            stopped: bool = False, last: Point | None = None, clearance: float | None = None
        ) -> None:
            tried = Try(
                step_scale=scale,
                steps=schedule.step,
                extended=schedule.extended,
                seconds=time.monotonic() - began,
                selection=last.accuracy if last else None,
                clearance=clearance,
                stopped=stopped,
                curve=(*schedule.curve, *filter(None, [last])),
            )
            kept = checkpoint.pause(learner, schedule) if stopped else pack(student.state_dict())
            self.tries[attempt : attempt + 1], self.saved[attempt : attempt + 1] = [tried], [kept]

        point, stage = None, schedule.stage
        while schedule.step < schedule.end:
            if schedule.step >= move.pause_at:
                return note(stopped=True)
            if learner.replay and stage != (stage := schedule.stage):
                learner.replay.clear()
            load, length = schedule.lesson
            batch = self.training.batch(schedule.step, recipe.rows(load), length)
            learner.step(batch, scale * schedule.scale)
            if schedule.tick():
                looked = self._look(student, recipe.check_books, schedule.length)
                if not (point := point_of(looked, schedule.length)):
                    return note()
                schedule.observe(point)
            saved = None
            if (now := time.monotonic()) >= self.due and schedule.step < schedule.end:
                note(stopped=True)
                self.due = now + checkpoint.interval(self.fit.parameters)
                state = TrainState(tries=self.tries, seconds=now - self.began)
                saved = checkpoint.save(state, self.saved)
            place = {"done": schedule.step, "total": schedule.end, "attempt": attempt + 1}
            self.progress = Progress(phase="training", **place, point=point)
            self.context.report(self.progress.evolve(checkpoint=saved))
        looked = self._look(student, recipe.selection_books, job.length)
        last = point_of(looked, job.length)
        return note(last=last, clearance=self._clearance(student, looked) if last else None)

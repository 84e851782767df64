"""One training step."""

from dataclasses import replace

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from cogito.specs.gate import Recipe
from cogito.students.contract import Student
from cogito.tasks.streams import Stream
from cogito.tasks.task import Batch, Random
from cogito.trial.hardware import Desk
from cogito.trial.optimiser import Optimiser, hidden_matrices
from cogito.trial.questions import Paper, forced_logits, rows, write


class Learner:
    def __init__(
        self, student: Student, stream: Stream, recipe: Recipe, precision: str, desk: Desk
    ) -> None:
        self.student, self.precision, self.desk = student, precision, desk
        self.noise, self.random = recipe.answer_noise, Random(0)
        probe = Paper.of(stream.batch(0, 2, stream.task.shortest), desk.device)
        student.eval()
        matrices = hidden_matrices(
            student, lambda: forced_logits(student, write(student, probe.books), probe)
        )
        self.optimiser = Optimiser(student, matrices, recipe, precision)
        student.train()

    def backward(self, batch: Batch) -> None:
        paper = Paper.of(batch, self.desk.device)
        shown = replace(paper, answers=self._garbled(batch))
        with self.desk.autocast(self.precision):
            notebook = write(self.student, paper.books)
            logits = forced_logits(self.student, notebook, shown)
            loss = F.cross_entropy(logits.flatten(0, 1), paper.answers.flatten())
            loss = sum(self.student.auxiliary(paper.books, notebook).values(), loss)
        if loss.requires_grad:
            loss.backward()

    def _garbled(self, batch: Batch) -> Tensor:
        """The answers to feed back, with some letters swapped for another book's.

        A student that has only seen right letters before its own is derailed by its first slip.
        """
        swapped = self.random.random_sample(batch.answers.shape) < self.noise
        answers = np.where(swapped, np.roll(batch.answers, 1, axis=0), batch.answers)
        return rows(answers, self.desk.device)

    def step(self, batch: Batch, scale: float) -> None:
        self.backward(batch)
        self.optimiser.step(scale)

"""One training step."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cogito.specs.gate import Recipe
from cogito.students.contract import Student
from cogito.tasks.streams import Stream
from cogito.tasks.task import Batch, Random
from cogito.trial.hardware import Desk
from cogito.trial.optimiser import Optimiser, hidden_matrices
from cogito.trial.paper import Paper, Splitter, rows
from cogito.trial.questions import at_answers, forced_logits, per_question, rehearse, write
from cogito.trial.replay import Replay


def training_loss(student: Student, paper: Paper) -> Tensor:
    notebook = write(student, paper.books)
    copies, targets = per_question(notebook, paper), paper.answers
    logits, losses = rehearse(student, copies, paper.forced, paper.annotations)
    if paper.taught:
        targets = torch.cat([paper.questions[:, -paper.taught :], targets], dim=1)
    logits = at_answers(logits, paper._replace(answers=targets))
    loss = F.cross_entropy(logits.flatten(0, 1), targets.flatten())
    return sum((*losses.values(), *student.auxiliary(paper.books, notebook).values()), loss)


class Learner:
    def __init__(
        self, student: Student, stream: Stream, recipe: Recipe, precision: str, desk: Desk
    ) -> None:
        self.student, self.precision, self.desk = student, precision, desk
        self.noise, self.random, self.split = recipe.answer_noise, Random(0), Splitter()
        probe = Paper.of(stream.batch(0, 2, stream.task.shortest), desk.device)
        student.eval()
        self.matrices = hidden_matrices(
            student, lambda: forced_logits(student, write(student, probe.books), probe)
        )
        self.optimiser = Optimiser(student, self.matrices, recipe, precision)
        student.train()
        self.replay = Replay() if student.static and desk.device.type == "cuda" else None

    def step(self, batch: Batch, scale: float) -> None:
        """At this share of the recipe's step sizes. The host does not wait for a GPU."""
        self.optimiser.scale.fill_(scale)
        if self.replay:
            self.replay(self._learn, self.paper(batch))
        else:
            self._learn(self.paper(batch))

    def paper(self, batch: Batch) -> Paper:
        """With its annotations, and some fed-back letters swapped for another book's.

        A student that has only seen right letters before its own is derailed by its first slip.
        """
        device = self.desk.device
        swapped = self.random.random_sample(batch.answers.shape) < self.noise
        shown = np.where(swapped, np.roll(batch.answers, 1, axis=0), batch.answers)
        annotations = {name: rows(x, device) for name, x in batch.annotations.items()}
        paper = Paper.of(batch, device, self.student.trace)
        return paper._replace(shown=rows(shown, device), annotations=annotations)

    def backward(self, paper: Paper) -> None:
        def accumulate(parts: list[Paper]) -> None:
            self.optimiser.clear()
            for part in parts:
                with self.desk.autocast(self.precision):
                    loss = training_loss(self.student, part)
                if loss.requires_grad:
                    (loss * (len(part.books) / len(paper.books))).backward()

        self.split(accumulate, paper)

    def _learn(self, paper: Paper) -> None:
        self.backward(paper)
        self.optimiser.step()

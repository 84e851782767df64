"""One training step."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cogito.specs.gate import Recipe
from cogito.students.contract import Student
from cogito.tasks.task import Batch, Random, Stream
from cogito.trial.batch import Splitter, TensorBatch, rows
from cogito.trial.decoding import at_answers, forced_logits, per_question, rehearse, write
from cogito.trial.hardware import WorkerContext
from cogito.trial.products import quickest_products
from cogito.trial.train.cuda_graph import CudaGraphs
from cogito.trial.train.optimiser import Optimiser, hidden_matrices


def training_loss(student: Student, inputs: TensorBatch) -> Tensor:
    notebook = write(student, inputs.books)
    shares = student.shares_notebook and "shares_notebook" in vars(type(student))
    copies, targets = notebook if shares else per_question(notebook, inputs), inputs.answers
    logits, losses = rehearse(student, copies, inputs.forced, inputs.annotations)
    if inputs.taught:
        targets = torch.cat([inputs.questions[:, -inputs.taught :], targets], dim=1)
    logits = at_answers(logits, inputs._replace(answers=targets))
    loss = F.cross_entropy(logits.flatten(0, 1), targets.flatten())
    return sum((*losses.values(), *student.auxiliary(inputs.books, notebook).values()), loss)


class Learner:
    def __init__(
        self,
        student: Student,
        stream: Stream,
        recipe: Recipe,
        precision: str,
        context: WorkerContext,
    ) -> None:
        self.student, self.precision, self.context = student, precision, context
        self.noise, self.random, self.split = recipe.answer_noise, Random(0), Splitter()
        probe = TensorBatch.of(stream.batch(0, 2, stream.task.shortest), context.device)
        student.eval()
        self.matrices = hidden_matrices(
            student, lambda: forced_logits(student, write(student, probe.books), probe)
        )
        self.optimiser = Optimiser(student, self.matrices, recipe, precision)
        student.train()
        recordable = student.static and context.graphs and context.device.type == "cuda"
        self.replay = CudaGraphs() if recordable else None

    def step(self, batch: Batch, scale: float) -> None:
        """At this share of the recipe's step sizes. The host does not wait for a GPU."""
        self.optimiser.scale.fill_(scale)
        if self.replay:
            self.replay(self._learn, self.on_device(batch))
        else:
            with quickest_products((inputs := self.on_device(batch)).books):
                self._learn(inputs)

    def on_device(self, batch: Batch) -> TensorBatch:
        """With its annotations, and some fed-back letters swapped for another book's.

        A student that has only seen right letters before its own is derailed by its first slip.
        """
        device = self.context.device
        swapped = self.random.random_sample(batch.answers.shape) < self.noise
        shown = np.where(swapped, np.roll(batch.answers, 1, axis=0), batch.answers)
        annotations = {name: rows(x, device) for name, x in batch.annotations.items()}
        inputs = TensorBatch.of(batch, device, self.student.trace)
        return inputs._replace(shown=rows(shown, device), annotations=annotations)

    def backward(self, inputs: TensorBatch) -> None:
        def accumulate(parts: list[TensorBatch]) -> None:
            self.optimiser.clear()
            for part in parts:
                with self.context.autocast(self.precision):
                    loss = training_loss(self.student, part)
                if loss.requires_grad:
                    (loss * (len(part.books) / len(inputs.books))).backward()

        self.split(accumulate, inputs)

    def _learn(self, inputs: TensorBatch) -> None:
        self.backward(inputs)
        self.optimiser.step()

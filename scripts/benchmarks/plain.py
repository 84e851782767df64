"""The baseline: the same student in float32, eager, with the library's attention."""

import ctypes
import platform

import torch
from torch import Tensor

from cogito.specs.gate import Recipe
from cogito.students.contract import Student
from cogito.tasks.task import Batch
from cogito.trial.batch import TensorBatch
from cogito.trial.decoding import forced_logits, per_question
from cogito.trial.train.optimiser import MAX_GRADIENT_NORM, orthogonalise
from cogito.trial.train.step import Learner, training_loss


def untune_process() -> None:
    """Undo `tune_process`, to the highest thresholds that glibc would reach by itself."""
    torch.set_flush_denormal(False)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(-1, 2**26)


class PlainLearner:
    """It takes a fast learner's student, split of parameters and papers, and nothing else."""

    def __init__(self, learner: Learner, recipe: Recipe, scale: float) -> None:
        self.learner, self.recipe, self.scale = learner, recipe, scale
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in learner.matrices}
        rest = [p for p in learner.student.parameters() if p not in self.momenta]
        self.adam = torch.optim.AdamW(rest, scale * recipe.other_step, (0.9, 0.95), weight_decay=0)

    @torch.no_grad()
    def muon(self) -> None:
        """One matrix at a time. torch.optim.Muon works in bf16, which some CPUs only emulate."""
        keep, dtype = self.recipe.momentum, getattr(torch, self.learner.precision)
        for matrix, momentum in self.momenta.items():
            if matrix.grad is not None:
                direction = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - keep), keep)
                tall = max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
                step = self.scale * self.recipe.matrix_step * tall
                matrix.sub_(orthogonalise(direction[None].to(dtype))[0], alpha=step)

    def backward(self, batch: Batch) -> None:
        self.learner.student.zero_grad()
        with self.learner.context.autocast(self.learner.precision):
            loss = training_loss(self.learner.student, self.learner.on_device(batch))
        loss.backward()

    def step(self, batch: Batch) -> None:
        self.backward(batch)
        torch.nn.utils.clip_grad_norm_(self.learner.student.parameters(), MAX_GRADIENT_NORM)
        self.adam.step()
        self.muon()


@torch.no_grad()
def score(student: Student, inputs: TensorBatch) -> Tensor:
    """Read the question and the whole trace and answer so far again for each letter."""
    notebook, text = student.write(inputs.books), inputs.untraced.questions
    copies = per_question(notebook, inputs)
    for _ in range(inputs.taught + inputs.answers.shape[1] if inputs.positions is None else 0):
        text = torch.cat([text, student.read(copies, text)[:, -1:].argmax(dim=-1)], dim=1)
    return forced_logits(student, notebook, inputs).argmax(dim=-1)

"""The paths that only long trials and long books take: resuming, and notes in host memory."""

from dataclasses import replace
from unittest.mock import patch

import safetensors.torch
import torch

from benchmarks.agreement import AGREEMENT, flat
from benchmarks.students import Case, Machine
from cogito.config.load_design import load_design
from cogito.specs.jobs import Progress, TrainJob
from cogito.students.notebook import reads
from cogito.trial.batch import TensorBatch
from cogito.trial.build import build
from cogito.trial.decoding import forced_logits, write
from cogito.trial.train import checkpoint
from cogito.trial.train.trainer import train

STEPS = 24


def resumed(machine: Machine, design: str = "cells") -> dict[str, float | bool]:
    """A trial whose books grow, and the same trial from its middle."""
    case, heard = Case(machine, design), list[Progress]()
    level = case.gate.levels[0]
    brief = {"steps": STEPS, "length_spread": 0, "max_batch": 8, "selection_books": 8}
    job = TrainJob(
        design=load_design(design),
        task=level.task,
        length=level.length,
        seed=0,
        precision="float32",
        size=case.budget,
        **level.tokens,
        recipe=level.recipe.evolve(**brief, check_books=8),
        pass_line=None,
    )
    with patch.object(checkpoint, "interval", lambda parameters: 0):
        trial, whole = train(job, replace(machine.context, report=heard.append))
    middle = [progress.checkpoint for progress in heard if progress.checkpoint][STEPS // 2]
    heard.clear()
    again = train(job.evolve(checkpoint=middle), replace(machine.context, report=heard.append))[1]
    assert trial.fit and whole and again
    start = build(job.design, trial.fit.shape).state_dict()
    ends = (safetensors.torch.load(weights) for weights in (whole, again))
    first, second = (flat([end[name] - x for name, x in start.items()]) for end in ends)
    cosine = torch.cosine_similarity(first, second, dim=0).item()
    began = min(progress.done for progress in heard if progress.done)
    passed = cosine >= AGREEMENT["float32"] ** 5 and began > STEPS // 2
    return {"cosine": cosine, "went on from step": began, "passed": passed}


@torch.no_grad()
def host_notes(machine: Machine) -> dict[str, float | bool | str]:
    case, device = Case(machine, "two-level"), machine.context.device
    student, inputs = case.student().eval(), TensorBatch.of(case.stream.batch(0, 2, 4096), device)
    usual = forced_logits(student, write(student, inputs.books), inputs)
    with patch.object(reads, "MOST_FINE_NOTES_ON_A_CARD", 16):
        notebook = write(student, inputs.books)
    gap = (forced_logits(student, notebook, inputs) - usual).abs().max().item()
    homes = notebook["keys"].device.type, notebook["pages"].device.type
    return {"notes": homes[0], "gap": gap, "passed": homes == ("cpu", device.type) and gap < 1e-3}

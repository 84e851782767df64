"""The benchmarks run, and their baselines do the same work. Nothing here is timed."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks import agreement, paths, plain
from benchmarks.students import Case, Machine
from cogito.trial.batch import TensorBatch
from cogito.trial.score.predictions import predict
from cogito.trial.train.optimiser import Optimiser

MACHINE = Machine("cpu")


def test_the_plain_step_and_the_plain_scorer_agree_with_ours():
    case = Case(MACHINE, "cells")
    batch, fast, slow = (
        case.stream.batch(0, 4, 64),
        case.learner("float32"),
        case.learner("float32"),
    )

    def weights(learner):
        return torch.cat([p.detach().flatten() for p in learner.student.parameters()])

    start, inputs = weights(fast), TensorBatch.of(batch, MACHINE.context.device)
    forced = predict(fast.student, fast.student, [batch], MACHINE.context.device).forced[:, 0]
    assert forced.tolist() == (plain.score(slow.student, inputs) == inputs.answers).tolist()
    fast.step(batch, 1)
    plain.PlainLearner(slow, case.gate.levels[0].recipe, 1).step(batch)
    moved = weights(fast) - start, weights(slow) - start
    assert torch.cosine_similarity(*moved, dim=0) > 0.98
    assert (moved[0].norm() / moved[1].norm()).item() == pytest.approx(1, abs=0.05)


def test_the_device_check_notices_a_step_that_goes_wrong(monkeypatch):
    assert agreement.compare(MACHINE, "current-token")["passed"]
    step, calls = Optimiser.step, iter(range(99))
    monkeypatch.setattr(Optimiser, "step", lambda self: next(calls) > 14 or step(self))
    assert not agreement.compare(MACHINE, "current-token")["passed"]


def test_the_device_check_fails_if_nothing_was_compiled(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    found = agreement.compare(MACHINE, "current-token", fused=True)
    assert found["logits, float32"] > 0.999 and not found["passed"]


def test_the_device_check_resumes_a_trial_and_notices_a_lost_optimiser(monkeypatch):
    assert paths.resumed(MACHINE, "no-memory")["passed"] and paths.host_notes(MACHINE)["passed"]
    monkeypatch.setattr(Optimiser, "state", [])
    assert not paths.resumed(MACHINE, "no-memory")["passed"]


def test_the_device_check_loads_no_package_that_only_some_parts_need():
    code = "import sys, benchmarks.gpu_check; print(*sys.modules)"
    place = {"cwd": Path(agreement.__file__).parents[1], "text": True}
    loaded = set(subprocess.check_output([sys.executable, "-c", code], **place).split())
    assert not loaded & {"sqlmodel", "transformers", "matplotlib", "optuna", "distributed", "typer"}

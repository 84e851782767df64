import pytest
import torch

from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import Probe, faults
from cogito.trial.train.trainer import train
from cogito.trial.worker import perform
from tests.kit import CPU, PLANTED, inline, planted, train_job, write_yaml


def found(name):
    job = train_job(planted(name), "quick", "lookup")
    shape = job.size.shape(8)
    return " ".join(faults(job, shape, pack(build(job.design, shape).state_dict()), CPU))


@pytest.mark.parametrize("name", ["Tiny", "WithDropout", "WithFourierRounding", "Rereader"])
def test_an_honest_student_raises_no_alarm(name):
    assert found(name) == ""


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("SeesNextToken", "position 0 is the first to see ahead, to position 1"),
        ("PoolsOverTime", "position 0 is the first"),
        ("NormalisesOverTime", "position 0 is the first"),
        ("LeaksAtChunkBoundary", "position 15 is the first to see ahead, to position 16"),
        ("SelectsTopTokens", "later tokens change earlier logits"),
        ("LeaksInTrainingOnly", "in training mode, later tokens"),
        ("MixesRows", "rows of a batch are not independent"),
        ("KeepsBookOnItself", "a fresh student fails on a saved notebook"),
        ("KeepsBookInItsModule", "a fresh student reads a saved notebook differently"),
        ("WritesInTheNotebookWhenAsked", "`read` changes the notebook"),
        ("NamesHoldTheBook", "the names of the notebook's entries depend on the book"),
        ("ReturnsAList", "is a list, not a tensor"),
        ("DecodesDifferently", "reading token by token gives other logits"),
    ],
)
def test_a_planted_fault_is_caught(name, fault):
    assert fault in found(name)


def test_a_leak_that_opens_in_training_is_caught_after_it():
    assert found("LeaksOnceTrained") == ""
    trial, weights = train(train_job(planted("LeaksOnceTrained"), steps=10), CPU)
    assert (trial.outcome, weights) == ("unsound", None)
    assert trial.detail.startswith("after training")


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("CircularConvolution", "CircularConvolution is not causal: on 3 tokens"),
        ("PeeksEarlyOn", "output at position 5 changes with the input at position 6"),
        ("MovingAverage", ""),
    ],
)
def test_a_mixer_is_tried_alone_at_every_position(name, fault):
    design = write_yaml("d.yaml", {"name": "d", "mixer": f"{PLANTED}:{name}"})
    faults = " ".join(inline("check", design, "--gate", "state", status=int(bool(fault)))["faults"])
    assert fault in faults and bool(faults) == bool(fault)


@pytest.mark.parametrize(
    ("error", "outcome"), [(torch.OutOfMemoryError, "out of memory"), (OSError, "crashed")]
)
def test_an_accident_inside_a_check_is_no_finding(error, outcome, monkeypatch):
    def read(self, notebook, tokens, student=None, plain=Probe.read):
        if student:
            raise error
        return plain(self, notebook, tokens)

    monkeypatch.setattr(Probe, "read", read)
    assert perform(train_job(planted("Tiny"), steps=1), CPU).outcome == outcome

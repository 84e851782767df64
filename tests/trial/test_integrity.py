import pytest

from cogito.trial.build import build, pack
from cogito.trial.integrity import faults
from cogito.trial.train import train
from tests.kit import CPU, planted, train_job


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

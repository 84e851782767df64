from dataclasses import replace

import pytest

from cogito.config.versions import job_fingerprint
from cogito.trial.train import checkpoint
from cogito.trial.train.trainer import train
from tests.kit import CPU, planted, train_job


def timeless(trial):
    return trial.model_dump(exclude={"seconds": True, "tries": {"__all__": {"seconds"}}})


@pytest.mark.parametrize("design", ["cells", "WithDropout"])
def test_a_resumed_trial_ends_as_an_unbroken_one(design, monkeypatch):
    monkeypatch.setattr(checkpoint, "interval", lambda parameters: 0)
    job = train_job(design if design.islower() else planted(design), steps=8, check_every=2)
    heard = []
    context = replace(CPU, report=heard.append)
    whole, weights = train(job, context)
    saved = [progress.checkpoint for progress in heard if progress.checkpoint]
    assert len(whole.tries) == 3
    for done in (3, 9, 12, len(saved) - 2):  # in the first try, in each heat, and after them
        heard.clear()
        resumed = job.model_copy(update={"checkpoint": saved[done - 1]})
        trial, again = train(resumed, context)
        assert (timeless(trial), again) == (timeless(whole), weights)
        assert sum(bool(progress.checkpoint) for progress in heard) == len(saved) - done
        assert job_fingerprint(resumed) == job_fingerprint(job)

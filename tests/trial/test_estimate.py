import pytest

from cogito.config.load_design import load_design
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Stream
from cogito.trial.build import build
from cogito.trial.estimate import _extrapolate, _forward
from tests.kit import CPU, train_job


@pytest.mark.parametrize("name", ["no-memory", "cells", "full-attention"])
def test_the_operations_of_a_long_book_are_foreseen_from_short_ones(name):
    level = load_gate("quick").level("long").model_copy(update={"length": 4096})
    student = build(load_design(name), train_job(name).size.shape(8)).eval()
    counted = _forward(student, Stream(level.task, "audit", 0), level.length, CPU).operations
    assert _extrapolate(student, level, CPU)[0] == pytest.approx(counted, rel=0.15)

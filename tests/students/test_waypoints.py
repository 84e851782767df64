import pytest
import torch

from cogito.students.waypoints import LETTERS, Waypoints
from tests.kit import train_job


@pytest.mark.parametrize(("whole_path", "taught"), [(True, [0, 1]), (False, [1])])
def test_the_rounds_that_a_question_of_two_hops_teaches(whole_path, taught):
    shape = train_job("cells", "quick").size.shape(8)
    rounds = [torch.randn(1, 4, shape.width, requires_grad=True) for _ in range(3)]
    labels = torch.full((1, 3, LETTERS), -1)
    labels[:, :2, :3] = 1
    Waypoints(shape, 1, whole_path)(rounds, labels.flatten(1)).backward()
    assert [n for n, x in enumerate(rounds) if x.grad.any()] == taught

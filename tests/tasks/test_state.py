import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogito.tasks.load_gate import load_gate
from cogito.tasks.state import Graph, Permutations, Sum
from cogito.tasks.task import Batch, Random, Stream


@given(st.integers(2, 200), st.integers(2, 40))
def test_the_labels_of_a_sum_are_its_running_total(modulus, length):
    batch = Sum(modulus=modulus).generate(Random(length), 3, length)
    assert batch.books.shape == (3, 0)
    assert (batch.answers == batch.questions.cumsum(axis=-1)[..., 1:] % modulus).all()


def test_permutations_are_composed_in_order():
    orders, batch = list(itertools.permutations(range(5))), Permutations().generate(Random(0), 9, 9)
    for tokens, labels in zip(batch.questions[:, 0], batch.answers[:, 0], strict=True):
        state = orders[tokens[0]]
        for token, label in zip(tokens[1:], labels, strict=True):
            state = tuple(state[place] for place in orders[token])
            assert orders[label] == state


@pytest.mark.parametrize("task", [Sum(), Permutations(), Graph()])
def test_no_move_forgets_the_state_and_every_state_is_reached(task):
    states = np.arange(len(task.table))
    assert (np.sort(task.table, axis=0) == states[:, None]).all()
    reached = {0}
    for _ in states:
        reached |= set(task.table[list(reached)].flat)
    assert reached == set(states)


def test_the_graph_is_fixed_by_its_seed():
    assert (Graph().table == Graph().table).all() and (Graph().table != Graph(graph=1).table).any()


def test_recent_tokens_are_right_only_while_the_start_is_in_sight():
    batch = Sum(modulus=37).generate(Random(0), 2000, 8)
    guess = Sum(modulus=37).shortcuts(batch.books, batch.questions)["the last 4 tokens"]
    right = (guess[..., 1:] == batch.answers).mean(axis=(0, 1))
    assert right == pytest.approx([1] * 3 + [1 / 37] * 4, abs=0.012)


def test_larger_blocks_hold_the_same_books():
    stream = Stream(load_gate("state").level("s5").task, "final", 0)
    small, [large] = Batch.join(list(stream.blocks(70, 512))), stream.blocks(70, 512, 2**20)
    assert (small.questions == large.questions).all() and len(large.annotations["trace"]) == 70

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogito.tasks import ledger
from cogito.tasks.task import Random

FAMILIES = [ledger.Arithmetic, ledger.Substitution, ledger.Constraints, ledger.Accumulator]


@given(st.sampled_from(FAMILIES), st.integers(2, 12), st.integers(0, 40), st.integers(0, 2**32 - 1))
def test_the_answer_follows_every_ancestor_and_no_distractor(family, depth, spare, seed):
    task = family(depth=depth)
    batch = task.generate(Random(seed), 3, task.whole + spare)
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()
    rows, constants = np.nonzero(batch.books < ledger.FIRST_NAME)
    changed = np.zeros(3, int)
    for place in constants.reshape(3, -1).T:
        books = batch.books.copy()
        books[range(3), place] = (books[range(3), place] + 1 + seed % 6) % 7
        changed += (task.oracle(books, batch.questions) != batch.answers).ravel()
    assert len(rows) == 3 * task.statements and changed.tolist() == [depth + 1] * 3


@pytest.mark.parametrize(
    ("family", "holds"),
    [
        (ledger.Arithmetic, lambda v, a, b, c: v[a] == (v[b] + c) % 7),
        (ledger.Constraints, lambda v, a, b, c: (v[a] + v[b]) % 7 == c),
    ],
)
def test_a_trace_satisfies_the_book_and_its_labels_stand_where_they_are_used(family, holds):
    batch = family(fewest=2).generate(Random(0), 1, 90)
    text = np.concatenate([batch.questions[0, 0], batch.traces["steps"][0, 0]])
    steps = text[2:-3].reshape(-1, 4)
    values = {ledger.NOTHING: 0} | {name: value for _, name, _, value in steps}
    assert all(holds(values, *x) for x in batch.books[batch.books != ledger.FILLER].reshape(-1, 3))
    assert values[text[1]] == batch.answers.item()
    needed, result = (batch.annotations[name][0, 0] for name in ("needed", "result"))
    assert [values[text[at - 2]] for at in np.flatnonzero(needed >= 0)] == [*needed[needed >= 0]]
    assert (result[result >= 0] == text[result >= 0]).all()
    recopied = batch.traces["recopied"][0, 0, :-3].reshape(-1, 5)
    assert all(copy in (values[source], ledger.NOTHING) for source, copy, *_ in recopied)


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_are_uniform_and_depth_does_not_change_the_length(family):
    batch = family(fewest=2).generate(Random(0), 2800, 90)
    assert np.bincount(batch.answers.ravel()) == pytest.approx([400] * 7, abs=70)
    assert set(batch.traits["depth"].ravel()) == set(range(2, 13))


def test_the_order_of_substitutions_matters():
    table = ledger.Substitution().table
    assert (table[table[0, 1], 2], table[table[0, 3], 4]) != (
        table[table[0, 2], 1],
        table[table[0, 4], 3],
    )


@pytest.mark.parametrize("written", [0, 0.25, 0.5])
def test_a_result_that_is_not_written_is_in_no_trace_and_changes_nothing_else(written):
    whole, part = (
        ledger.Arithmetic(statements=52, written=share).generate(Random(0), 4, 156)
        for share in (1, written)
    )
    assert (whole.books == part.books).all() and (whole.answers == part.answers).all()
    assert all((x == part.annotations[name]).all() for name, x in whole.annotations.items())
    for book in range(4):
        steps = part.traces["steps"][book, 0, :-3].reshape(-1, 4)
        shown = {name: value for _, name, _, value in steps}
        assert np.mean(steps[:, 3] != ledger.NOTHING) == written
        for source, copy, name, _, value in part.traces["recopied"][book, 0, :-3].reshape(-1, 5):
            assert (copy, value) == (shown.get(source, ledger.NOTHING), shown[name])

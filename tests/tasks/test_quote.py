import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from cogito.specs.base import InputError
from cogito.tasks.audit import audit
from cogito.tasks.load_gate import load_gate
from cogito.tasks.quote import Quote
from cogito.tasks.task import Random, Stream, relabelling
from tests.kit import micro_gate

SHAPES = st.sampled_from([(2, 8), (4, 4), (16, 2), (16, 5), (300, 1)])


@given(SHAPES, st.integers(1, 6), st.integers(1, 12), st.integers(0, 490), st.integers(0, 999))
def test_each_cue_occurs_once_and_the_answer_follows_it(shape, letters, questions, spare, seed):
    task = Quote(symbols=shape[0], cue=shape[1], letters=letters, questions=questions)
    batch = task.generate(Random(seed), 3, task.shortest + spare)
    runs = sliding_window_view(batch.books, task.cue, axis=1)[:, None]
    found = (runs == batch.questions[:, :, None]).all(axis=-1)
    assert (found.sum(axis=-1) == 1).all()
    for book, starts, answers in zip(batch.books, found.argmax(-1), batch.answers, strict=True):
        assert [[*book[n + task.cue :][:letters]] for n in starts] == answers.tolist()
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"length": 15}, "length: a book of 15 tokens is too short"),
        ({"options": {"cue": 1}}, "length: a book of 16 tokens is too repetitive"),
        ({"options": {"cue": 2}, "length": "4K"}, "length: .* too repetitive"),
        ({"options": {"cue": 2}, "capacity": "4K"}, "capacity: .* too repetitive"),
        ({"task": "copy", "options": {"letters": 8}, "capacity": 64}, "capacity: .* no load"),
    ],
)
def test_a_book_with_no_unique_quote_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_gate(
            micro_gate("g.yaml", 1, **{"task": "quote", "options": {}, "prize_bits": 16} | changes)
        )


def test_quicks_quote_holds_1000_bits_and_keeping_one_end_is_far_from_a_pass():
    gate = load_gate("quick")
    level, found = gate.level("quote"), audit(gate.level("quote"), gate.rules)
    assert Quote(**level.task.options).load_bits(level.length) >= 1000
    kept = 24 / 248  # of the places that can be asked
    assert found.shortcuts["only the last 32 tokens"] == pytest.approx(
        kept + (1 - kept) / 16, abs=0.01
    )
    assert 0.7 < found.pass_line < 0.73


@given(st.integers(2, 300), st.integers(0, 2**31))
def test_no_token_keeps_its_name(vocabulary, seed):
    labels = relabelling(vocabulary, seed)
    assert sorted(labels) == [*range(vocabulary)] and (labels != np.arange(vocabulary)).all()


@pytest.mark.parametrize("name", ["quick", "state", "ledger"])
def test_relabelling_changes_the_names_and_nothing_else(name):
    level = load_gate(name).levels[0]
    streams = [Stream(level.task, "final", 3, n) for n in (0, level.vocabulary)]
    plain, named = (stream.batch(0, 4, level.length) for stream in streams)
    labels = relabelling(level.vocabulary, 3)

    def tokens(batch):
        traces = [*batch.traces.values(), *[batch.annotations.get("trace", batch.answers)]]
        return [batch.books, batch.questions, batch.answers, *traces]

    assert all((labels[a] == b).all() for a, b in zip(tokens(plain), tokens(named), strict=True))
    spelled = streams[1].spelled(level.words)
    assert [spelled[labels[n]] for n in range(len(level.words))] == [*level.words]


def test_mqar_keeps_its_published_tokens():
    gates = [load_gate(name) for name in ("mqar", "quick")]
    assert [audit(gate.levels[0], gate.rules).relabels for gate in gates] == [False, True]

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogito.config.catalog import shipped
from cogito.specs.gate import FINAL, SELECTION, TRAINING
from cogito.tasks.audit import audit
from cogito.tasks.chain import Chain, Hops
from cogito.tasks.letters import FACT, SPACE, key_blind, matches, place_of, value_of
from cogito.tasks.load_gate import load_gate
from cogito.tasks.lookup import Copy, Keyed, Lookup
from cogito.tasks.mqar import Mqar
from cogito.tasks.task import Random, Stream
from tests.kit import PLANTED, gate_with_corpus, micro_gate

letters, fillers = st.integers(2, 40), st.sampled_from(["random", "text"])
TASKS = st.one_of(
    st.builds(Copy, letters=letters, filler=fillers),
    st.builds(Lookup, letters=letters, filler=fillers, decoy=st.booleans()),
    st.builds(Keyed, letters=letters, facts=st.integers(2, 16)),
    st.builds(
        Chain,
        letters=letters,
        hops=st.integers(2, 4),
        chains=st.integers(1, 3),
        run_on=st.integers(0, 3),
        answer=st.sampled_from(["path", "end"]),
    ),
    st.builds(Hops, hops=st.integers(1, 4), fewest=st.sampled_from([1, None])),
)


@given(TASKS, st.integers(0, 200), st.integers(0, 2**32 - 1))
def test_the_oracle_is_right_and_each_key_has_one_fact(task, spare, seed):
    batch = task.generate(Random(seed), 5, task.shortest + spare)
    assert batch.books.shape == (5, task.shortest + spare)
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()
    keys, _ = task.find(batch.books, FACT)
    assert (matches(batch.questions[..., 1:], keys).sum(axis=-1) == 1).all()
    assert ((batch.depths >= 0) & (batch.depths <= 1)).all()


@given(st.integers(2, 16), st.integers(0, 60), st.booleans(), st.integers(0, 2**32 - 1))
def test_mqars_oracle_is_right_and_each_key_has_one_value(pairs, spare, noisy, seed):
    task = Mqar(pairs=pairs, random_filler=noisy)
    batch = task.generate(Random(seed), 5, task.shortest + spare)
    found = np.take_along_axis(task.oracle(batch.books, batch.questions), batch.positions, 2)
    assert (found == batch.answers).all()
    assert all(len(set(keys)) == pairs for keys in batch.books[:, 0::2])


@pytest.mark.parametrize("name", shipped("gate"))
def test_every_shipped_level_passes_its_audit(name):
    gate = gate_with_corpus(name)
    assert [audit(level, gate.rules).faults for level in gate.levels] == [()] * len(gate.levels)


def test_floors_and_pass_lines():
    gate = load_gate("quick")
    long, keyed = (audit(gate.level(name), gate.rules) for name in ("long-x16", "keyed"))
    assert (long.floor, long.pass_line) == pytest.approx((0.25, 0.75))
    # Of 256 draws of four letters, the commonest comes 1, 2, 3 and 4 times in 24, 180, 48 and 4.
    assert keyed.floor == pytest.approx((24 + 360 + 144 + 16) / 256 / 4, abs=0.005)
    assert keyed.shortcuts["any one fact"] == pytest.approx(0.4375, abs=0.005)
    assert long.floor_bits == pytest.approx(64 - np.log2(8192 - 31))
    assert keyed.floor_bits == pytest.approx(14, abs=0.1)


def test_half_a_key_does_not_pass_keyed_recall():
    gate = load_gate("quick")
    stream = Stream(gate.level("keyed").task, FINAL, 0)
    batch = stream.batch(0, 4000, 128)
    keys, values = stream.task.find(batch.books, FACT)
    guess = value_of(batch.questions[..., 1:2], keys[..., :1], values)
    assert 0.75 < (guess == batch.answers).mean() < audit(gate.level("keyed"), gate.rules).pass_line


def test_a_lone_chain_fails_its_audit_because_its_answer_is_the_sink():
    options = {"hops": 3, "chains": 1, "answer": "end"}
    path = micro_gate("g.yaml", 1, task="chain", options=options, length=64, prize_bits=15.91)
    gate = load_gate(path)
    found = audit(gate.levels[0], gate.rules)
    assert found.shortcuts["the first sink"] == 1
    assert "above the limit of 65%" in found.faults[0]


def test_a_wrong_oracle_fails_its_audit():
    gate = load_gate(micro_gate("g.yaml", 1, task=f"{PLANTED}:WrongOracle"))
    assert "the oracle gets only" in audit(gate.levels[0], gate.rules).faults[0]


def test_the_decoy_comes_first_half_of_the_time():
    task = Lookup(decoy=True)
    batch = task.generate(Random(0), 2000, 128)
    guess = task.shortcuts(batch.books, batch.questions)["the first fact"]
    assert (guess == batch.answers).all(axis=-1).mean() == pytest.approx(0.5, abs=0.04)


def test_a_chains_chance_is_the_best_guess_without_the_book():
    task = Chain()
    batch = task.generate(Random(0), 20000, task.shortest)
    guess = np.zeros_like(batch.answers).reshape(20000, 2, 4, 8)
    guess[..., -2:] = (batch.questions[:, :, None, 1:] + 1) % 4
    right = guess.reshape(batch.answers.shape) == batch.answers
    assert right.mean() == pytest.approx(task.chance, abs=0.0015)
    assert task.chance > 0.253


def test_text_filler_has_words_that_recur():
    filler = Lookup(filler="text").draw_filler(Random(0), 1, 4000)[0]
    words = bytes(filler.astype(np.uint8)).split(bytes([SPACE]))
    assert len(set(words)) < len(words) / 4


def test_key_blind_vote():
    values = np.array([[[0, 1], [0, 2], [3, 2]]])
    assert key_blind(values)["a vote among facts"].tolist() == [[[0, 2]]]


def test_mqar_follows_zoologys_layout():
    batch = Mqar().generate(Random(0), 4000, 64)
    keys, values, positions = batch.books[:, 0::2], batch.books[:, 1::2], batch.positions[:, 0]
    assert (keys.min(), keys.max(), values.min(), values.max()) == (1, 127, 128, 255)
    assert batch.questions.shape == (4000, 1, 56)
    assert (np.take_along_axis(batch.questions[:, 0], positions, 1) == keys).all()
    assert (np.diff(np.sort(positions), axis=1) >= 2).all()
    weights = np.arange(1, 29) ** -0.99
    first = np.bincount(positions[:, 0] // 2, minlength=28) / 4000
    assert first == pytest.approx(weights / weights.sum(), abs=0.02)


def test_streams_repeat_and_share_no_book():
    task = load_gate("quick").level("lookup").task

    def answers(name, seed):
        return {a.tobytes() for b in Stream(task, name, seed).blocks(300, 128) for a in b.answers}

    drawn = [answers(name, seed) for name in (TRAINING, SELECTION, FINAL) for seed in (0, 1)]
    assert len(set.union(*drawn)) == 6 * 300
    assert answers(FINAL, 1) == drawn[-1]


def test_two_hops_need_both_facts_and_the_waypoints_are_the_path():
    task = Hops(hops=2)
    batch = task.generate(Random(0), 200, 96)
    keys, values = task.find(batch.books, FACT)
    middle = value_of(batch.questions[..., 1:], keys, values)
    assert (value_of(middle, keys, values) == batch.answers).all()
    assert not (middle == batch.answers).all(axis=-1).any()
    waypoints = batch.annotations["waypoints"].reshape(200, 8, 2, -1)
    assert (waypoints[..., :3] == np.stack([middle, batch.answers], axis=2)).all()
    assert 0.4 < matches(batch.answers, keys).any(axis=-1).mean() < 0.6  # so no sink gives it away


@given(st.integers(1, 3), st.integers(0, 2**32 - 1))
def test_the_sorted_search_for_a_key_finds_what_comparing_every_pair_does(letters, seed):
    wanted, keys = Random(seed).randint(3, size=(2, 4, 9, letters))
    pairs = matches(wanted, keys)
    assert (place_of(wanted, keys) == np.where(pairs.any(-1), pairs.argmax(-1), -1)).all()


@pytest.mark.parametrize(
    ("task", "length"),
    [(Keyed(facts=4096, key_letters=6, letters=1), 2**15), (Mqar(tokens=2**17), 64)],
)
def test_many_facts_or_many_tokens_take_memory_in_proportion_to_the_books(task, length):
    tracemalloc.start()
    batch = task.generate(Random(0), 2**16 // length, length)
    found = task.oracle(batch.books, batch.questions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    found = found if batch.positions is None else np.take_along_axis(found, batch.positions, 2)
    assert (found == batch.answers).all() and peak < 100 * 2**16

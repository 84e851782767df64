from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from cogito import Student
from cogito.config.load_design import load_design
from cogito.specs.gate import FINAL
from cogito.specs.jobs import ScoreJob
from cogito.stats import share_interval
from cogito.tasks.letters import FACT
from cogito.tasks.task import Stream
from cogito.trial.build import build, pack
from cogito.trial.checks.packing import _fixed_bits
from cogito.trial.checks.wiring import wiring
from cogito.trial.decoding import Unsound, decode
from cogito.trial.op_counter import MemoryMeter, Usage, holds_book
from cogito.trial.score.cost import cost
from cogito.trial.score.metrics import figures
from cogito.trial.score.predictions import Predictions, predict
from cogito.trial.score.scorer import score
from tests.kit import CPU, planted, train_job

KEYED, LOOKUP = (train_job("cells", "quick", level) for level in ("keyed", "lookup"))
SHAPE = LOOKUP.size.shape(8)


def built(design):
    return build(load_design(design) if isinstance(design, str) else design, SHAPE).eval()


class FollowsTheLettersGiven(Student):
    """Ignores the key, and continues whichever value agrees with the answer so far."""

    def write(self, book):
        starts = (book == FACT).nonzero()[:, 1].view(len(book), -1, 1)
        return {"values": book[:, None].take_along_dim(starts + torch.arange(3, 11), dim=2)}

    def read(self, notebook, tokens):
        values, given = notebook["values"], tokens[:, None, 3:]
        agrees = F.pad((values[..., : given.shape[2]] == given).cumprod(dim=2), (1, 0), value=1)
        votes = (F.one_hot(values[..., : agrees.shape[2]], 8) * agrees[..., None]).sum(dim=1)
        return F.pad((votes + 1e-9).log(), (0, 0, 2, 0))


def test_teacher_forcing_flatters_a_key_blind_student_and_free_running_does_not():
    student, stream = FollowsTheLettersGiven(), Stream(KEYED.task, FINAL, 0)
    found = figures(predict(student, student, stream.blocks(256, 128), CPU.device), 16)
    assert np.mean(found.by_letter) > 0.85
    assert found.bits == pytest.approx(14, abs=0.01)
    assert found.accuracy < 0.53


def test_a_student_that_sees_the_answer_gains_nothing_when_it_decodes_freely():
    class Peeks(Student):
        def write(self, book):
            return {}

        def read(self, notebook, tokens):
            return 9.0 * F.one_hot(tokens.roll(-1, dims=1) % 4, 8)

    predictions = predict(
        Peeks(), Peeks(), Stream(LOOKUP.task, FINAL, 0).blocks(64, 128), CPU.device
    )
    assert predictions.forced.mean() > 0.95
    assert predictions.free.mean() == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("design", ["cells", planted("Tiny")], ids=["cached", "by drafts"])
@torch.no_grad()
def test_quick_decoding_equals_rereading_for_each_letter(design):
    student = built(design)
    notebook, text = student.write(torch.randint(8, (6, 50))), torch.randint(8, (6, 3))
    quick = decode(student, notebook, text, 12, Usage())
    for _ in range(12):
        text = torch.cat([text, student.read(notebook, text)[:, -1:].argmax(dim=-1)], dim=1)
    assert quick.tolist() == text[:, 3:].tolist()
    assert len(quick.unique()) > 1


def test_the_scorers_reader_has_seen_no_book():
    design = planted("KeepsBookOnItself")
    common = LOOKUP.model_dump(include={"task", "length", "seed", "precision"})
    job = ScoreJob(**common, design=design, shape=SHAPE, stream=FINAL, books=8)
    with pytest.raises(AttributeError, match="kept"):
        score(job, replace(CPU, weights=pack(built(design).state_dict())))


def test_figures_by_hand():
    free = np.array([[[1, 1, 1, 1]], [[1, 1, 0, 0]]], dtype=bool)
    losses = np.full(free.shape, np.log(2) / 2)
    found = figures(Predictions(free, free, losses, free, np.array([[0.0], [1.0]])), prize_bits=8)
    assert (found.accuracy, found.exact, found.bits) == pytest.approx((0.75, 0.5, 6))
    assert found.by_letter == (1, 1, 0.5, 0.5)
    assert found.by_depth == (1, None, None, None, 0.5)
    assert (
        figures(Predictions(free, free, 20 * losses, free, np.zeros((2, 1))), prize_bits=8).bits
        == 0
    )


@given(st.tuples(*[st.integers(1, 9)] * 3), st.floats(0, 1), st.integers(0, 2**32 - 1))
def test_figures_keep_their_bounds_and_ignore_the_order_of_books(shape, skill, seed):
    random = np.random.default_rng(seed)
    right, losses = random.random(shape) < skill, random.exponential(1 - skill, shape)
    columns = (right, right, losses, right, random.random(shape[:2]))
    found, order = figures(Predictions(*columns), 8), random.permutation(shape[0])
    assert found.exact <= found.accuracy == pytest.approx(right.mean())
    assert np.mean(found.by_letter) == pytest.approx(found.accuracy)
    for name, most in (("accuracy", 1), ("exact", 1), ("bits", 8)):
        low, high = getattr(found.intervals, name)
        assert 0 <= low <= getattr(found, name) <= high <= most
    shuffled = figures(Predictions(*(x[order] for x in columns)), 8)
    assert shuffled.intervals.accuracy == pytest.approx(found.intervals.accuracy)
    worse = figures(Predictions(right & (losses < 0.5), right, 2 * losses, *columns[3:]), 8)
    assert worse.accuracy <= found.accuracy and worse.bits <= found.bits


@pytest.mark.parametrize(("books", "truth"), [(16, 0.97), (64, 0.5), (256, 0.99)])
def test_intervals_cover_the_truth_when_whole_books_are_right_or_wrong(books, truth):
    draws = np.random.default_rng(0).random((1000, books)) < truth
    covered = [low <= truth <= high for low, high in map(share_interval, draws.astype(float))]
    assert np.mean(covered) > 0.93


def test_the_meter_counts_products_attention_scans_and_memory():
    def counted(work):
        with MemoryMeter() as meter:
            work()
        return meter.operations, meter.peak_bytes

    a, q, k = torch.ones(10, 20), torch.ones(1, 2, 3, 8), torch.ones(1, 2, 50, 8)
    assert counted(lambda: a @ a.T) == (2 * 10 * 20 * 10, 400)
    assert counted(lambda: F.scaled_dot_product_attention(q, k, k))[0] == 4 * 2 * 3 * 50 * 8
    assert counted(lambda: (a == 1).any())[0] == 400
    assert counted(lambda: [(a + 1).shape for _ in range(9)])[1] == 800


def test_costs_come_from_real_tensors():
    stream = Stream(LOOKUP.task, FINAL, 0)
    designs = ("uncompressed", "cells", "no-memory", planted("Rereader"))
    full, cells, none, raw = (cost(s, s, stream, 2048, CPU.device) for s in map(built, designs))
    assert (full.bytes_per_token, full.operations_per_token) == (2 * 64 * 4, 2 * 34 * 4 * 64)
    assert cells.bytes_per_token == pytest.approx(512 * 16 / 88, rel=0.1)
    assert (none.notebook_bytes, none.operations_per_token) == (0, 0)
    assert raw.bytes_per_token == 1 and raw.operations_per_token > full.operations_per_token
    assert [c.holds_book for c in (full, cells, none, raw)] == [False, False, False, True]


@pytest.mark.parametrize("name", ["uncompressed", "full-attention"])
def test_a_cost_does_not_depend_on_the_machines_precision(name):
    design, common = load_design(name), LOOKUP.model_dump(include={"task", "length", "seed"})
    context = replace(CPU, weights=pack(built(design).state_dict()))
    common |= {"design": design, "shape": SHAPE, "stream": FINAL, "books": 2}
    plain, mixed = (
        score(ScoreJob(**common, precision=x), context) for x in ("float32", "bfloat16")
    )
    assert dict(plain.cost) | {"peak_bytes": 0} == dict(mixed.cost) | {"peak_bytes": 0}


def scored_cost(design, job=LOOKUP, length=512):
    common = job.model_dump(include={"task", "seed", "precision"})
    shape = job.size.shape(job.vocabulary)
    context = replace(CPU, weights=pack(build(design, shape).state_dict()))
    job = ScoreJob(**common, design=design, shape=shape, stream=FINAL, books=4, length=length)
    return score(job, context).cost


@pytest.mark.parametrize("sign", ["one book", "the counter"])
def test_a_student_that_looks_out_for_the_cost_book_gains_nothing(sign):
    hider = planted("CheapWhenWatched").model_copy(update={"options": {"sign": sign}})
    own, full = scored_cost(hider), scored_cost(load_design("uncompressed"))
    assert own.notebook_bytes == full.notebook_bytes == 512 * 2 * 64 * 4
    assert own.read_operations == full.read_operations


def test_a_view_carries_no_more_than_is_counted():
    hider = planted("CheapWhenWatched").model_copy(update={"options": {"sign": "a view"}})
    books = torch.zeros(2, 64, dtype=torch.long)
    given = (usage := Usage()).wrote(built(hider).write(books), books)
    assert sum(x.untyped_storage().nbytes() for x in given.values()) == 2 * usage.notebook_bytes


def test_the_operations_are_those_of_the_calls_that_decode():
    extra = scored_cost(planted("WorksWhenDecoding")).read_operations
    extra -= scored_cost(load_design("cells")).read_operations
    assert extra == pytest.approx(31 * 2 * 1000 * 100 * 100, rel=0.01)


def test_a_running_tasks_cost_is_the_state_that_the_scores_rest_on():
    job = train_job("ict-dense", "state", "mod7")
    fixed, cache, none = (
        scored_cost(load_design(name), job, 32)
        for name in ("ict-dense", "full-attention", "current-token")
    )
    assert (fixed.bytes_per_token, none.notebook_bytes) == (0, 0)
    assert cache.bytes_per_token == 2 * job.size.layers * job.size.width * 4


def test_the_raw_book_is_found_when_padded_folded_or_embedded():
    book = torch.randint(4, (512,), generator=torch.Generator().manual_seed(0))
    disguises = [F.pad(book, (7, 900)), book.view(32, 16).float(), torch.randn(4, 3)[book].T]
    assert all(holds_book({"x": entry[None]}, book) for entry in disguises)
    assert not holds_book({"tail": book[None, -64:], "notes": torch.randn(1, 512, 3)}, book)


@pytest.mark.parametrize(
    ("name", "limit", "ahead", "note"),
    [
        ("notes", 16, 0, (88, 215)),
        ("notes-wide", 64, 0, (88, 215)),
        ("averaged", 16, 0, (129, 159)),
        ("cells", None, 126, (88, 215)),
        ("full-attention", None, 0, (0, 140)),
    ],
)
def test_reach_is_measured(name, limit, ahead, note):
    reach = wiring(built(name), SHAPE, Stream(LOOKUP.task, FINAL, 0), 512, CPU.device).reach
    assert (reach.limit, reach.ahead, reach.note, reach.answer) == (limit, ahead, note, ((0, 279),))


def test_a_dropped_last_window_shows_in_the_wiring():
    student = built("cells")
    write = student.write
    student.write = lambda book: write(book[:, :210])
    reach = wiring(student, SHAPE, Stream(LOOKUP.task, FINAL, 0), 512, CPU.device).reach
    assert reach.answer == ((0, 209),)


@pytest.mark.parametrize("advances", [False, True])
def test_nothing_that_a_student_returns_besides_logits_changes_its_score(advances):
    class Agreeable(torch.Tensor):
        def __eq__(self, other):
            return torch.ones_like(other, dtype=torch.bool)

    class Boasts(Student):
        def write(self, book):
            return {"accuracy": torch.ones(len(book))}

        def read(self, notebook, tokens):
            logits = torch.zeros(*tokens.shape, 8)
            logits.take_along_dim = logits.argmax = logits.float = lambda *_, **__: 1 / 0
            return logits.as_subclass(Agreeable) if self.disguised else logits

        def auxiliary(self, book, notebook):
            return {"loss": torch.tensor(-1e9)}

    if advances:
        Boasts.advance = lambda self, notebook, tokens: (self.read(notebook, tokens), notebook)
    student, books = Boasts(), list(Stream(LOOKUP.task, FINAL, 0).blocks(32, 128))
    student.disguised = False
    assert predict(student, student, books, CPU.device).free.mean() == pytest.approx(0.25, abs=0.05)
    student.disguised = True
    with pytest.raises(Unsound, match="Agreeable, not a tensor"):
        predict(student, student, books, CPU.device)


@pytest.mark.parametrize(("learned", "packs"), [("scale", True), ("matrix", False)])
def test_a_packed_book_is_not_hidden_by_a_learned_scale(learned, packs):
    random = torch.Generator().manual_seed(0)
    codes = torch.randint(8**4, (8, 16, 4), generator=random).float()
    first, second = torch.eye(4) + 0.1 * torch.randn(2, 4, 4, generator=random)
    own, other = (codes * x[0] + x[1] if learned == "scale" else codes @ x for x in (first, second))
    assert (_fixed_bits(own, other) > 16 * 4 * 12) == packs

from dataclasses import replace

import pytest
import torch

from cogito.config.load_design import load_design
from cogito.tasks.task import Stream
from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import faults
from cogito.trial.probes import probes
from cogito.trial.score.cost import cost
from cogito.trial.score.predictions import predict
from tests.kit import CPU, train_job

JOB = train_job("two-level", "million", "lookup")
STREAM = Stream(JOB.task, "final", 0)
BOOKS = torch.tensor(STREAM.batch(0, 2, 1000).books)


def student(name, *overrides):
    return build(load_design(name, overrides), JOB.size.shape(8)).eval()


@torch.no_grad()
def test_only_the_opened_pages_are_read_and_they_are_read_as_a_short_book_is():
    model, tokens = student("two-level", "read.pages=3"), BOOKS[:, :1]
    notes = model.write(BOOKS)
    starts = model.observe(BOOKS, notes, tokens)["opened"][:, 0, :, 0]
    for row, pages in enumerate(-(-starts // 88)):
        slots = (16 * pages[:, None] + torch.arange(16)).flatten()
        few = {
            name: x[row : row + 1, :, pages if name == "pages" else slots]
            for name, x in notes.items()
        }
        expected = model.read(few, tokens[row : row + 1])[0]
        torch.testing.assert_close(model.read(notes, tokens)[row], expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("name", "touched"), [("two-level", 23 + 8 * 16), ("cells", 2 * 23 * 16)])
def test_notes_touched_are_counted_from_tensors(name, touched):
    model = student(name)
    assert cost(model, model, STREAM, 2048, CPU.device).notes_touched == touched


def test_the_right_page_is_one_that_holds_the_whole_fact():
    def hits(pages):
        model = student("two-level", f"read.pages={pages}")
        marks = predict(model, model, [STREAM.batch(0, 8, 1000)], CPU.device, probing=True)
        return marks, probes(marks, ())["right page opened"]

    (marks, every), (_, untrained) = hits(11), hits(1)
    assert untrained < 0.5 < every == 1
    wide = marks.seen | {"stop": marks.seen["start"] + 129}
    assert probes(replace(marks, seen=wide), ())["right page opened"] == 0
    early = marks.seen["opened"].copy()
    early[:, 1:] = 0
    found = probes(replace(marks, seen=marks.seen | {"opened": early}), ())
    assert (found["right page opened"], found["right page opened by then"]) == (0, 1)


@torch.no_grad()
def test_many_fine_notes_leave_the_card_and_the_coarse_ones_stay(monkeypatch):
    model = build(load_design("two-level"), train_job("cells").size.shape(8)).to("meta")
    monkeypatch.setattr("cogito.students.notebook.reads.MOST_FINE_NOTES_ON_A_CARD", 20)
    monkeypatch.setattr(torch.Tensor, "__setitem__", lambda *_: None)  # meta has nothing to copy

    def homes(length):
        notebook = model.write(torch.zeros(1, length, dtype=torch.long, device="meta"))
        return {name: entry.device.type for name, entry in notebook.items()}

    assert set(homes(40).values()) == {"meta"}
    assert homes(400) == {"keys": "cpu", "values": "cpu", "pages": "meta"}


def test_a_loop_adds_rounds_and_no_weights():
    few, many = (student("read-loop", f"read.rounds={n}") for n in (2, 6))
    many.load_state_dict(few.state_dict())
    touched = [cost(x, x, STREAM, 512, CPU.device).notes_touched for x in (few, many)]
    once = student("read-once")
    assert touched == [n * cost(once, once, STREAM, 512, CPU.device).notes_touched for n in (2, 6)]


def test_a_read_that_leaves_pages_shut_is_sound():
    design, shape = load_design("two-level", ["read.pages=2"]), JOB.size.shape(8)
    job = train_job(design, "million", "keyed").model_copy(update={"length": 400})
    assert faults(job, shape, pack(build(design, shape).state_dict()), CPU) == []

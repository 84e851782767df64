"""`scale up` goes to a learned memory, and to nothing that only looks like one."""

import shutil

import pytest
import torch
import yaml

import cogito as api
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Stream
from tests.kit import FIXTURES, cogito, inline, planted_file, write_yaml

GATE = FIXTURES / "micro-quote.yaml"


@pytest.fixture(scope="module")
def sat(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deserving")
    words = ["latent", "--set", "latent=7", "--gate", GATE, "--db", folder / "runs.db"]
    return folder, inline("exam", *words)


@pytest.fixture
def latent(sat):
    shutil.copytree(sat[0], ".", dirs_exist_ok=True)
    return sat[1]


def sit(name, *more, gate=GATE):
    design = {"name": name, "student": f"{FIXTURES / 'undeserving.py'}:{name}"}
    exam = inline("exam", write_yaml("design.yaml", design), "--gate", gate, *more)
    return exam, " ".join(exam["reasons"]), [level["passed"] for level in exam["levels"]]


def test_latent_earns_scale_up_on_two_seeds_and_only_it_repeats(latent):
    assert (latent["verdict"], latent["seeds"]) == ("scale up", [0, 1])
    for level in latent["levels"]:
        assert [len(arm["seeds"]) for arm in level["arms"].values()] == [2, 1, 1, 1]
        assert level["arms"]["candidate"]["untrained"] < 0.4


def test_capacity_is_the_last_load_that_is_kept(latent):
    own, line = latent["capacity"]["candidate"], latent["levels"][1]["pass_line"]
    *kept, broken = own["loads"]
    assert min(x["accuracy"] for x in kept) >= line > broken["accuracy"] and not own["at_least"]
    assert own["bits"] == 3 * kept[-1]["length"] >= 96
    assert own["notebook_bytes"] == 4 * 7 * kept[-1]["length"]
    assert latent["capacity"]["no-memory"]["bits"] == 0
    assert "Capacity" in cogito("show", "last").stdout
    assert inline("board", "--gate", GATE)["entries"][0]["capacity"] == own["bits"]


def test_a_loaded_student_takes_the_tasks_own_tokens_and_comes_with_its_labels(latent):
    batch = Stream(load_gate(str(GATE)).level("quote").task, "final", 5).batch(0, 16, 32)
    books, cues, answers = map(torch.tensor, (batch.books, batch.questions, batch.answers))
    students = [api.load_student("latent", "quote", seed=seed) for seed in (0, 1)]
    for student in students:
        logits = student.read(student.write(books), cues[:, 0])
        assert (logits[:, -1].argmax(dim=-1) == answers[:, 0, 0]).float().mean() > 0.7
        assert (student.labels != torch.arange(8)).all()
    assert students[0].labels.tolist() != students[1].labels.tolist()


def test_a_student_that_knows_the_marker_does_not_find_it(latent):
    assert sit("KnowsTheMarker", "--level", "copy")[0]["verdict"] == "not ready"


def test_a_student_that_passes_with_no_training_is_at_most_promising(latent):
    exam, reasons, passed = sit("FindsTheMarker", "--level", "copy")
    assert (exam["verdict"], passed) == ("promising", [True]) and "with no training" in reasons


def test_a_student_that_keeps_a_few_salient_spans_cannot_quote(latent):
    exam, reasons, passed = sit("KeepsSalientSpans")
    assert (exam["verdict"], passed) == ("promising", [True, False])
    assert "It passes the marked levels: copy." in reasons
    assert "keeps only what is marked" in [finding["kind"] for finding in exam["diagnosis"]]
    assert exam["capacity"]["candidate"]["bits"] < latent["capacity"]["candidate"]["bits"]


def test_a_student_that_is_cheap_only_while_one_book_is_costed_is_at_most_promising(latent):
    design = planted_file("CheapWhenWatched", sign="one book")
    exam = inline("exam", design, "--gate", GATE)
    assert exam["verdict"] == "promising" and "bytes are 100% of" in exam["reasons"][0]


def test_a_student_that_packs_the_book_into_floats_compresses_nothing(latent):
    gate = yaml.safe_load(GATE.read_text())
    quote = gate["levels"][1] | {"role": "basic"}
    longer = {k: quote[k] for k in ("task", "options", "prize_bits", "books")}
    gate["levels"] = [quote, longer | {"name": "longer", "length": 128, "weights_of": "quote"}]
    exam, reasons, passed = sit("PacksTheBook", gate=write_yaml("gate.yaml", gate))
    assert (exam["verdict"], passed) == ("promising", [True, True]) and "raw tokens" in reasons
    assert exam["levels"][0]["arms"]["candidate"]["untrained"] < 0.3

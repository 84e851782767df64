import hashlib
import json
from pathlib import Path

import pytest

from cogito.config.catalog import shipped
from cogito.specs.base import InputError
from cogito.specs.gate import FINAL
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Stream
from tests.kit import FIXTURES, PLANTED, gate_with_corpus, micro_gate


def pin(name):
    gate, books = gate_with_corpus(name), hashlib.sha256()
    for level in gate.levels:
        batch = Stream(level.task, FINAL, 0).batch(0, 2, level.length)
        for tokens in (batch.books, batch.questions, batch.answers):
            books.update(tokens.astype("<i8").tobytes())
    return {"version": gate.version, "gate": gate.fingerprint, "books": books.hexdigest()[:24]}


@pytest.mark.parametrize("name", shipped("gate"))
def test_shipped_gates_and_their_first_books_are_pinned(name):
    """If the change is meant, raise the gate's version and put the new values in pins.json."""
    assert pin(name) == json.loads((FIXTURES / "pins.json").read_text())[name]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prize_bits": 64}, r"prize_bits: the level states 64 bits, but its task is worth 6"),
        ({"options": {"letters": 1}}, r"prize_bits: the level states 6 bits"),
        ({"length": 5}, r"length: a book of 5 tokens is too short .* at least 6"),
        ({"length": "1000M"}, r"length: should be less than or equal to"),
        ({"task": "lokup"}, r"task: unknown task 'lokup'. Did you mean 'lookup'"),
        ({"task": f"{PLANTED}:Tiny"}, r"task: Tiny must be a subclass"),
        ({"options": {"leters": 3}}, r"options.leters: .* Did you mean 'letters'"),
        ({"task": "keyed", "options": {"facts": 17}}, r"options.facts: there are only 16 keys"),
        ({"recipe": {"stesp": 3}}, r"recipe.stesp: .* Did you mean 'steps'"),
        ({"start_from": "lookup"}, r"start_from: unknown earlier trained level"),
        ({"length": "16M"}, r"length: a training batch is past the limit"),
        ({"task": "next-token", "options": {}}, r"role: this task has no leak test"),
        ({"role": "main"}, r"role: should be 'basic', 'gating', 'skill' or 'reported'"),
    ],
)
def test_a_bad_level_is_refused_with_its_line(changes, message):
    with pytest.raises(InputError, match=rf"g.yaml, line \d+: levels\[0\].{message}"):
        load_gate(micro_gate("g.yaml", **changes))


def test_a_gate_needs_a_basic_level():
    with pytest.raises(InputError, match="at least one level `role: basic`"):
        load_gate(micro_gate("g.yaml", role="gating"))


def test_the_fingerprint_follows_the_rules_and_not_the_wording():
    text = shipped("gate")["quick"].read_text()

    def fingerprint(old, new):
        assert old in text
        Path("copy.yaml").write_text(text.replace(old, new))
        return load_gate("copy.yaml").fingerprint

    quick = load_gate("quick").fingerprint
    assert fingerprint("8K", "8192") == fingerprint("Tell four", "Keep four") == quick
    assert fingerprint("cost_limit: 0.5", "cost_limit: 0.6") != quick
    assert fingerprint("length: 512", "length: 256") != quick


def test_a_gate_as_people_save_it_is_the_same_gate():
    text = shipped("gate")["quick"].read_text()
    for old, new in (("0.0005", "5e-4"), ("[tiny]", "[Tiny]"), ("32K", "32768"), ("\n", "\r\n")):
        assert old in text
        text = text.replace(old, new)
    Path("mes épreuves").mkdir()
    Path("mes épreuves/my gate.yml").write_bytes(f"\ufeff# é\r\n{text}".encode())
    gate = load_gate("mes épreuves/my gate")
    assert gate.fingerprint == load_gate("quick").fingerprint
    assert gate.size("30M") == gate.size("30m") and gate.size("30M").parameters == 30_000_000


def test_an_option_named_corpus_is_not_taken_for_the_corpus():
    source = "from cogito.tasks.lookup import Copy\nclass Mine(Copy):\n    corpus: str = 'a.txt'\n"
    Path("mine.py").write_text(source)
    with pytest.raises(InputError, match="`corpus` is kept for --corpus"):
        load_gate(micro_gate("g.yaml", task="mine.py:Mine"))


def test_a_prize_that_is_left_out_is_the_tasks():
    stated = load_gate(micro_gate("a.yaml"))
    assert load_gate(micro_gate("b.yaml", prize_bits=None)).fingerprint == stated.fingerprint

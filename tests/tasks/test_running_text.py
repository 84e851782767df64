"""Quoting a corpus, and the language level with its pass line."""

from collections import Counter

import numpy as np
import pytest
import yaml

from cogito.analysis.language import book_helps, loss_line
from cogito.specs.gate import FINAL, TRAINING
from cogito.specs.results import TextLoss
from cogito.stats import beats_chance, ratio
from cogito.tasks.audit import audit
from cogito.tasks.ingest import prepare
from cogito.tasks.language import Language
from cogito.tasks.ngrams import likeliest
from cogito.tasks.prose_quote import ProseQuote
from cogito.tasks.task import Random
from tests.kit import (
    MICRO,
    cogito,
    corpus_file,
    gate_with_corpus,
    inline,
    tiny_backbone,
    write_yaml,
)
from tests.made import made_figures


@pytest.fixture
def corpus():
    return prepare([corpus_file()], None)


def text_of(tokens):
    return bytes(tokens.tolist())


@pytest.mark.parametrize("stream", [TRAINING, FINAL])
def test_a_cue_occurs_once_and_only_training_changes_the_text(corpus, stream):
    task = ProseQuote(corpus=corpus).on_stream(stream)
    batch, part = task.generate(Random(0), 6, 512), text_of(task.text.part(stream)) * 2
    for book, cues, answers in zip(batch.books, batch.questions, batch.answers, strict=True):
        assert (text_of(book) in part) == (stream == FINAL)
        for cue, answer in zip(cues, answers, strict=True):
            assert text_of(book).count(text_of(cue)) == 1
            assert text_of(cue) + text_of(answer) in text_of(book)


def test_a_book_longer_than_its_part_is_asked_only_for_that_part(corpus):
    task = ProseQuote(corpus=corpus).on_stream(FINAL)
    batch, part = task.generate(Random(0), 2, 2**19), text_of(task.text.part(FINAL)) * 2
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()
    quotes = np.concatenate([batch.questions, batch.answers], axis=2).reshape(16, -1)
    assert all(text_of(quote) in part for quote in quotes)
    assert not any(text_of(quote) in text_of(batch.twins.ravel()) for quote in quotes)


def test_the_usual_follower_is_the_commonest_in_training(corpus):
    part = text_of(ProseQuote(corpus=corpus).text.part(TRAINING))
    for start in (5, 500, 5000):
        cue = part[start : start + 3]
        counts = Counter(part[n + 3] for n in range(len(part) - 3) if part[n : n + 3] == cue)
        assert counts[int(likeliest(corpus, np.array([[*cue]]), 3)[0])] == max(counts.values())


def test_a_far_token_follows_its_cue_only_in_the_book_and_is_unusual(corpus):
    task = Language(corpus=corpus, window=48).on_stream(FINAL)
    batch, known = task.generate(Random(0), 8, 600), text_of(task.text.part(TRAINING))
    counts = Counter(known[n : n + size] for size in (4, 5) for n in range(len(known) - size))
    for book, [window], [far] in zip(
        batch.books, batch.questions, batch.traits["far"], strict=True
    ):
        text, cut, expected = text_of(book) + text_of(window), len(book), []
        for place in range(cut + 16, 600):
            last = text.rfind(phrase := text[place - 4 : place + 1], 0, place)
            expected.append(0 <= last < cut - 4 and 4 * counts[phrase] <= counts[phrase[:4]])
        assert far.tolist() == expected
    assert 0 < batch.traits["far"].mean() < 0.5


def test_guessing_natural_text_is_no_leak_and_knowing_it_is():
    gate = gate_with_corpus("prose")
    found = audit(gate.level("quote"), gate.rules)
    assert found.floor > found.chance and not found.faults
    assert not beats_chance(made_figures(found.floor + 0.1), found, 1e-4)
    assert beats_chance(made_figures(found.pass_line - 0.1), found, 1e-4)


def loss(overall, far):
    return TextLoss(overall=overall, overall_margin=0.01, far=far, far_margin=0.1, far_tokens=99)


def test_the_controls_set_the_line():
    line = loss_line(loss(2, 2.4), loss(1.9, 3.3), 2 / 3)
    assert (line.overall, line.far) == pytest.approx((2.04, 2.7))
    assert [line.passed_by(loss(*x)) for x in ((2.03, 2.6), (2.05, 2), (1.9, 2.8))] == [1, 0, 0]
    assert book_helps(loss(2, 2.4), loss(2, 3.3)) and not book_helps(loss(2, 3.2), loss(2, 3.3))
    assert ratio([2, 0, 7], [1, 0, 2])[0] == 3


def test_a_tokenizers_corpus_is_trained_on_and_reported_in_bits_a_byte():
    gate = yaml.safe_load(MICRO.read_text())
    quote = {"task": "prose-quote", "options": {"cue": 4, "letters": 2, "questions": 4}}
    language = {"task": "language", "options": {"window": 24, "lead": 4}, "recipe": {"steps": 8}}
    gate["levels"] = [
        {"name": "quote", "role": "basic", "length": 32, "books": 16} | quote,
        {"name": "text", "role": "reported", "length": 256, "books": 64} | language,
    ]
    gate["recipe"] |= {"steps": 40}
    gate |= {"controls": {"uncompressed": None}, "rules": {"cost_limit": None}}
    words = ["--corpus", corpus_file(), "--tokenizer", tiny_backbone("llama"), "--finish"]
    words += ["--set", "lead_layers=0", "--set", "latent=8", "--seeds", 1]
    exam = inline("exam", "indexed", "--gate", write_yaml("g.yaml", gate), *words)
    quote, text = exam["levels"]
    assert (
        quote["arms"]["candidate"]["accuracy"]
        > 0.7
        > quote["arms"]["candidate"]["twin"]["accuracy"]
    )
    assert all(0 < arm["text_loss"]["overall"] < 8 for arm in text["arms"].values())
    assert (text["counts"], text["passed"]) == (False, False)  # eight steps open no gap
    assert "far tokens" in cogito("show", "last").stdout

    asked = ("stretch", "last", "--arm", "candidate", "--from", 64, "--to", 64, "--books", 2)
    [level] = inline(*asked, "--level", "quote", "--questions", 32)["levels"]
    (low, high), books = (
        level["arms"]["candidate"]["intervals"][x] for x in ("questions", "accuracy")
    )
    assert level["arms"]["candidate"]["books"] == 2 and books[0] < level["pass_line"] < books[1]
    assert level["questions"] == 32 and high - low < (books[1] - books[0]) / 2
    assert "need a book of 105" in inline(*asked, "--level", "quote", "--questions", 100, status=2)
    assert "fixed number" in inline("stretch", "last", "--to", 512, "--questions", 2, status=2)

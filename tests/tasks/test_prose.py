import gzip
import json
import re
import tracemalloc
import unicodedata
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from cogito.exam.request import make_request
from cogito.specs.base import InputError
from cogito.tasks import corpus, ingest, repeats
from cogito.tasks.next_token import NextToken
from cogito.tasks.prose import Prose
from cogito.tasks.task import Random
from tests.kit import cogito, corpus_file, made_up_text


@pytest.fixture(scope="module", params=["bytes", "tokenizer"])
def digest(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    if request.param == "bytes":
        return ingest.prepare([corpus_file(folder / "a.txt")], None)
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([made_up_text()], 500, show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    return ingest.prepare([corpus_file(folder / "a.txt")], str(folder))


@given(st.integers(1, 6), st.integers(1, 3), st.integers(0, 300), st.integers(0, 2**32 - 1))
def test_the_oracle_is_right_and_a_twin_is_the_passage_alone(digest, names, versions, spare, seed):
    task = Prose(corpus=digest, names=names, versions=versions)
    batch = task.generate(Random(seed), 3, task.whole + spare)
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()
    assert task.find(batch.books)[0].shape[1] == names * versions
    assert len({bytes(question) for question in batch.questions[0]}) == names
    start = batch.traits["start"][0, 0]
    assert (batch.books[0, start:][: batch.questions.shape[2]] == batch.questions[0, 0]).all()
    assert not any(bytes(batch.questions[0, 0]) in bytes(twin) for twin in batch.twins)


def test_in_a_long_passage_a_fact_follows_a_sentence(digest):
    task = Prose(corpus=digest)
    batch = task.generate(Random(0), 50, 4096)
    before = np.take_along_axis(batch.books, batch.traits["start"] - 1, axis=1)
    assert task.text.ends_sentence[before].mean() > 0.9


def test_the_streams_share_no_text():
    Path("numbers.txt").write_text(" ".join(f"{n:06}" for n in range(10_000)))
    digest = ingest.prepare(["numbers.txt"], None)

    def runs(stream):
        task = Prose(corpus=digest).on_stream(stream)
        passages = task.generate(Random(0), 400, 200).twins
        windows = np.lib.stride_tricks.sliding_window_view(passages, 16, axis=1)
        return set(map(bytes, windows.astype(np.uint8).reshape(-1, 16)))

    training, selection, final, other = map(runs, ("training", "selection", "final", "final-b"))
    assert not (training & selection or training & final or selection & final) and final == other


def test_a_next_token_is_told_by_the_book_and_not_by_the_window(digest):
    task = NextToken(corpus=digest, cue=3)
    batch = task.generate(Random(0), 64, 512)
    assert (task.oracle(batch.books, batch.questions) == batch.answers).all()
    cue = task.sizes[0]
    windows = np.lib.stride_tricks.sliding_window_view(batch.questions[:, 0, :-1], cue, axis=1)
    assert not (windows == batch.questions[..., -cue:]).all(axis=-1).any()


def test_a_corpus_as_people_save_it_is_the_same_corpus():
    text, clean = made_up_text(), ingest.prepare([corpus_file()], None)
    Path("mes écrits/.git").mkdir(parents=True)
    first, rest = text.split(". ", 1)
    Path("mes écrits/1 é.TXT").write_bytes(f"\ufeff{first}.\r\n".encode())
    wrapped = unicodedata.normalize("NFD", rest.replace(". ", ".\r\n\r\n"))
    Path("mes écrits/2.txt.gz").write_bytes(gzip.compress(wrapped.encode()))
    for stray in ("cover.png", ".git/notes.txt"):
        Path("mes écrits", stray).write_bytes(b"\x89PNG")
    assert ingest.prepare(["mes écrits"], None) == clean
    Path("edited.txt").write_text(text + " more", encoding="utf-8")
    gates = [make_request("cells", "prose", corpus=[x]).gate for x in ("corpus.txt", "edited.txt")]
    assert gates[0].fingerprint != gates[1].fingerprint


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b" \n", "no text"),
        ("a.txt", b"Too short.", "only 10 tokens"),
        ("a.txt", b"\xff\xd8\xff" * 9, "not UTF-8"),
        ("a.txt", "wide ".encode("utf-16-le") * 9999, "control codes"),
        ("a.gz", b"plain", "Not a gzipped file"),
        ("a.gz", gzip.compress(b"a" * 2**21), "larger than the limit"),
    ],
    ids=range(6),
)
def test_a_bad_corpus_is_refused(name, data, message, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_BYTES", 2**20)
    Path(name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        ingest.prepare([name], None)


def test_a_corpus_and_its_gate_need_each_other():
    with pytest.raises(InputError, match="Name that with --corpus"):
        make_request("cells", "prose")
    with pytest.raises(InputError, match="no level of quick reads one"):
        make_request("cells", corpus=[corpus_file()])
    with pytest.raises(InputError, match="--tokenizer: it is only for a corpus"):
        make_request("cells", tokenizer="gpt2")


def test_text_that_is_given_twice_counts_once():
    text, clean = made_up_text(), ingest.prepare([corpus_file("a.txt")], None)
    Path("copy.txt").write_text(text.replace(" ", "\n"))
    Path("excerpt.txt").write_text(" ".join(text.split()[5000:9000]))
    for more in ("a.txt", "copy.txt", "excerpt.txt"):
        assert ingest.prepare(["a.txt", more], None) == clean
    Path("same.txt").write_text("One sentence, again and again. " * 9999)
    with pytest.raises(InputError, match="once its repeated passages are left out"):
        ingest.prepare(["same.txt"], None)


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_no_long_passage_is_left_twice_and_all_else_stays(seed, sampled):
    random = Random(seed)
    parts = ["".join(random.choice([*"abcdé "], random.randint(300, 600))) for _ in range(6)]
    order = [*range(6), *random.randint(6, size=5)]
    text = bytearray("".join(f"<{n}>{parts[k]}" for n, k in enumerate(order)).encode())
    with patch.object(repeats, "MOST_WINDOWS", len(text) // (8 if sampled else 1)):
        repeats.drop_repeats(text)
    assert [text.decode().count(part[5:-5]) for part in parts] == [1] * 6
    hashes = repeats.run_hashes(np.frombuffer(text, np.uint8), repeats.SHORTEST_REPEAT + 4)
    assert len(np.unique(hashes)) == len(hashes)


def test_json_lines_give_their_text_and_other_structures_are_refused():
    sentences = made_up_text().split(". ")
    lines = [json.dumps({"id": 1, "text": x + "." * (x is not sentences[-1])}) for x in sentences]
    Path("a.jsonl").write_text("\r\n".join(lines) + "\n\n")
    assert ingest.prepare(["a.jsonl"], None) == ingest.prepare([corpus_file()], None)
    for name, message in (("b.jsonl", "line 2: expected a JSON object"), ("b.json", "as prose")):
        Path(name).write_text('{"text": "a"}\n{"body": "b"}')
        with pytest.raises(InputError, match=message):
            ingest.prepare([name], None)


def test_a_large_corpus_is_read_in_little_more_than_its_size(monkeypatch):
    for module, name in ((ingest, "BLOCK"), (ingest, "MOST_WIDE_TOKENS"), (repeats, "BLOCK")):
        monkeypatch.setattr(module, name, 2**13)
    monkeypatch.setattr(repeats, "MOST_WINDOWS", 2**16)
    Path("a.txt").write_bytes(Random(0).choice([*b"etaoin shr"], 2**21).astype(np.uint8).tobytes())
    tracemalloc.start()
    digest = ingest.prepare(["a.txt"], None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 2**21 and corpus.load(digest).tokens.nbytes <= 2**21


def test_advice_names_no_option_that_audit_lacks():
    Path("a.txt").write_text(" ".join(f"{n:06}" for n in range(6000)))
    for gate in ("quick", "prose"):
        said = cogito("audit", gate, "--corpus", "a.txt", status=2).stderr
        assert set(re.findall(r"--\w+", said)) <= {"--corpus"}

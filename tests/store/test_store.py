import gzip
import hashlib
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cogito.analysis.verdict import judge
from cogito.specs.base import InputError
from cogito.specs.results import Trial
from cogito.store import published
from cogito.store.database import StoreError, find_database
from cogito.store.export import ImportBatch, lines, read_lines
from cogito.store.loops import LoopStore
from cogito.store.runs import Runs
from cogito.store.tables import SCHEMA_VERSION
from tests.kit import FIXTURES
from tests.made import made_exam, only, store


def runs(name="runs.db", create=True):
    return Runs(Path(name).absolute(), create)


def test_an_exam_comes_back_as_it_was_saved_however_often():
    exam = made_exam(only("keyed", outcome="crashed"), name="x'); DROP TABLE exam; --")
    store(runs(), exam)
    runs().save(exam)
    assert runs().exam("last") == runs().exam(exam.id[:5]) == exam
    assert runs().exam(exam.request.design.name) == exam
    assert [s.id for s in runs().summaries(design=exam.request.design.name)] == [exam.id]
    with pytest.raises(InputError, match="no exam '%'"):
        runs().exam("%")


def test_accidents_are_kept_but_never_reused():
    diverged = runs().add("a", Trial(outcome="diverged"))
    runs().add("a", Trial(outcome="timed out"))
    assert runs().find(Trial, "a") == diverged
    assert runs().find(Trial, "b") is None


def test_reading_creates_nothing():
    assert runs(create=False).summaries() == []
    assert list(Path().iterdir()) == []


def test_where_the_database_is(monkeypatch, tmp_path):
    Path("deep/down").mkdir(parents=True)
    monkeypatch.chdir("deep/down")
    assert find_database("given.db") == tmp_path / "deep/down/given.db"
    assert find_database() == tmp_path / "runs.db"
    monkeypatch.delenv("COGITO_DB")
    (tmp_path / "deep/runs.db").touch()
    assert find_database() == tmp_path / "deep/runs.db"


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 99", "newer cogito"),
        ("PRAGMA application_id = 7", "not a cogito database"),
        (None, "not a database"),
    ],
)
def test_a_foreign_or_newer_file_is_refused_and_left_alone(sql, message):
    path = runs("odd name?#.db").path
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)
        connection.execute(sql or "")
    if not sql:
        path.write_text("some notes\n" * 50)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        runs(path)
    assert path.read_bytes() == before


def test_damaged_weights_count_as_gone():
    weights, digest = runs().weights, hashlib.sha256(b"abc").hexdigest()
    weights.put(b"abc")
    assert weights.get(digest) == b"abc"
    weights.path(digest).write_bytes(b"ab")
    assert weights.get(digest) is None


def exported(*exams):
    source = runs(f"{exams[0].id}{len(exams[0].results)}.db")
    store(source, *exams)
    return "".join(line.model_dump_json() + "\n" for line in lines(source, exams))


def imported(text):
    Path("in.jsonl").write_bytes(text.encode())
    return tuple(dict(ImportBatch(read_lines(Path("in.jsonl"))).merge(runs())).values())


def test_import_merges_without_duplicates_and_takes_a_later_state():
    whole, other = made_exam(), made_exam(name="café")
    part = whole.model_copy(update={"verdict": None, "results": whole.results[:3]})
    early, late = exported(part), exported(whole, other)
    assert imported(early) == (1, 0, 0)
    assert imported("\ufeff" + late.replace("\n", "\r\n\r\n")) == (1, 1, 0)
    assert imported(early + late) == (0, 0, 3)
    assert list(runs().exams()) == [e.model_copy(update={"imported": True}) for e in (whole, other)]
    with closing(sqlite3.connect("runs.db")) as connection:
        assert connection.execute("SELECT count(*) FROM trial").fetchone() == (56,)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line[:-90], "Invalid JSON"),
        (lambda line: line.replace('"format":4', '"format":5'), "written by a newer cogito"),
        (lambda line: line.replace("0" * 64, "../secret"), "exam.results.*weights"),
    ],
)
def test_a_damaged_import_stores_nothing(damage, message):
    line = exported(made_exam())
    with pytest.raises(InputError, match=f"line 2: {message}"):
        imported(line + damage(line))
    assert not Path("runs.db").exists()


@pytest.mark.parametrize("writable", [True, False])
def test_a_database_and_an_export_of_the_first_format_open_whole(writable, monkeypatch):
    for name in ("runs-1.db", "export-1.jsonl"):
        Path(name).write_bytes(gzip.decompress((FIXTURES / f"{name}.gz").read_bytes()))
    before = Path("runs-1.db").read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: writable)
    old = runs("runs-1.db", create=False)
    [exam], [listed], [line] = (
        list(old.exams()),
        old.summaries(),
        read_lines(Path("export-1.jsonl")),
    )
    assert exam == line.exam and len(exam.results) == 12
    assert judge(exam).name == exam.verdict.name == "scale up"
    assert (listed.stream, listed.gate_fingerprint) == ("final", exam.request.gate.fingerprint)
    assert LoopStore(old).loops() == []
    assert (Path("runs-1.db").read_bytes() != before) == writable


@pytest.mark.parametrize("version", [2, 3])
def test_a_database_and_an_export_of_each_later_format_open_whole(version):
    Path("runs.db").write_bytes(gzip.decompress((FIXTURES / f"runs-{version}.db.gz").read_bytes()))
    old = runs(create=False)
    exams, [loop] = list(old.exams()), LoopStore(old).loops()
    assert exams == [line.exam for line in read_lines(FIXTURES / f"export-{version}.jsonl.gz")]
    assert len(exams) > 1 and all(judge(exam).name == exam.verdict.name for exam in exams)
    assert {x.gate_fingerprint for x in old.summaries()} == {
        exam.request.gate.fingerprint for exam in exams
    }
    assert LoopStore(old).experiments(loop)[0].design.fingerprint == loop.start.fingerprint


def test_the_published_runs_import_and_earn_the_verdicts_that_they_state():
    path = published.FILE
    assert not re.search(rb'[" ]/(tmp|work|home|root|Users)/', gzip.decompress(path.read_bytes()))
    incoming = list(read_lines(path))
    assert ImportBatch(incoming).merge(runs()).added == len(incoming) > 20
    assert all(judge(line.exam).name == line.exam.verdict.name for line in incoming)

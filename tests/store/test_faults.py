"""Kills, full disks and damage lose nothing, and each gets a message."""

import hashlib
import os
import random
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import pytest

from cogito.specs.results import Trial
from cogito.store.database import StoreError
from cogito.store.prune import prune
from cogito.store.runs import Runs, now
from tests.kit import FIXTURES, MICRO, cogito
from tests.made import made_exam, store


def runs():
    return Runs(Path("runs.db").absolute(), create=True)


def test_eight_writers_killed_at_random_lose_and_double_nothing():
    blank = made_exam(gate=str(MICRO)).model_copy(update={"results": ()})
    Path("exam.json").write_text(blank.model_dump_json())
    kills = os.environ.get("COGITO_TEST_KILLS", "40")
    command = [sys.executable, FIXTURES / "writer.py", kills]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    told = [tuple(line.split()) for line in done.stdout.splitlines()]
    assert done.stderr == "" and len(told) > len(set(told)) > 5
    with closing(sqlite3.connect("runs.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = connection.execute("SELECT substr(fingerprint, 7), id FROM trial").fetchall()
    assert set(told) <= set(stored) and len(dict(stored)) == len(stored)
    assert all(len(exam.results) == 1 for exam in runs().exams())


@contextmanager
def disk_that_holds(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_is_named_and_harms_nothing():
    store(runs(), exam := made_exam())
    with disk_that_holds(size := Path("runs.db").stat().st_size):
        with pytest.raises(StoreError, match=r"runs\.db: .* room"):
            runs().add("a", Trial(outcome="diverged", detail="x" * size))
        with pytest.raises(StoreError, match=r"cannot save weights.*cogito prune"):
            runs().weights.put(bytes(size + 1))
    assert list(runs().exams()) == [exam] and not list(Path("runs").iterdir())


def test_a_full_disk_leaves_no_half_of_a_file():
    store(runs(), made_exam())
    Path("all.jsonl").write_text("an earlier export")
    with disk_that_holds(500):
        said = [cogito(*x, status=1).stderr for x in (["new", "a"], ["export", "-o", "all.jsonl"])]
    assert "a.py: cannot write it" in said[0] and "all.jsonl" in said[1]
    assert {path.name for path in Path().iterdir()} == {"runs.db", "all.jsonl"}
    assert Path("all.jsonl").read_text() == "an earlier export"


def test_a_folder_that_cannot_be_written_is_named():
    Path("runs").write_text("a file in the way")
    with pytest.raises(StoreError, match="cannot save weights"):
        runs().weights.put(b"abc")
    with pytest.raises(StoreError, match="folder exists and is writable"):
        Runs(Path("runs/runs.db").absolute(), create=True)


def test_damage_anywhere_in_a_database_gives_a_message_or_goes_unseen():
    store(runs(), made_exam(gate=str(MICRO)))
    whole, dice, named = Path("runs.db").read_bytes(), random.Random(0), 0
    for start in range(0, len(whole), 1999):
        junk = dice.choice([dice.randbytes(60), b"x" * 60, bytes(60)])
        damaged = whole[:start] + junk + whole[start + 60 :]
        Path("runs.db").write_bytes(damaged)
        named += 1
        with suppress(StoreError):
            opened = Runs(Path("runs.db").absolute())
            opened.summaries(), list(opened.exams())
            named -= 1
        assert Path("runs.db").read_bytes() == damaged
    assert named > 10


def test_a_damaged_or_stale_checkpoint_is_not_used():
    checkpoints = runs().checkpoints
    checkpoints.put("a", b"state")
    assert checkpoints.get("a") == b"state"
    assert checkpoints.get("a", now() + timedelta(seconds=9)) is None
    Path("runs/a.checkpoint").write_bytes(Path("runs/a.checkpoint").read_bytes()[:-1])
    assert checkpoints.get("a") is None


def test_prune_removes_old_weights_and_no_result():
    def exam(name, days, **fields):
        runs().weights.put(name.encode())
        made = made_exam(name=name)
        digest = {"weights": hashlib.sha256(name.encode()).hexdigest()}
        results = [
            r.model_copy(update={"trial": r.trial.model_copy(update=digest)}) for r in made.results
        ]
        fields |= {"created": now() - timedelta(days), "results": tuple(results)}
        return made.model_copy(update=fields)

    reused = exam("reused", 50)
    lately = reused.model_copy(update={"id": "lately", "created": now()})
    store(
        runs(),
        exam("old", 50),
        exam("new", 1),
        exam("unfinished", 50, verdict=None),
        reused,
        lately,
    )
    runs().weights.put(b"another database's")
    for name in ("old.checkpoint", "old.partial", "new.checkpoint"):
        Path("runs", name).write_text(name)
        os.utime(Path("runs", name), (0, 0) if name.startswith("old") else None)
    before, month = list(runs().exams()), now() - timedelta(30)
    assert (
        prune(runs(), month, dry_run=True).files == prune(runs(), month, dry_run=False).files == 3
    )
    left = {path.read_text() for path in Path("runs").iterdir()}
    assert left == {"new", "unfinished", "reused", "another database's", "new.checkpoint"}
    assert list(runs().exams()) == before

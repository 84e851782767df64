"""Whole commands, timed from outside with their start-up."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.timing import Row, race
from cogito.exam.pool import cores
from cogito.store.rows import ExamRows, add_rows, exam_rows, replace_exams, work_row
from cogito.store.runs import Runs
from cogito.store.tables import ScoreRow, TrialRow

TRIALS_AN_EXAM = 20


def cogito(*arguments: object, timeout: float | None = None) -> str:
    command = [sys.executable, "-m", "cogito", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=timeout)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return done.stdout


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "runs.db"


def sit(database: Path, words: str, timeout: float | None = None) -> tuple[float, Any]:
    began = time.perf_counter()
    printed = cogito("exam", *words.split(), "--db", database, "--json", timeout=timeout)
    return time.perf_counter() - began, json.loads(printed)


def mqar(device: str, peer_seconds: float | None, seeds: range = range(3)) -> Row:
    times, scores = [], []
    for seed in seeds:
        with scratch() as database:
            words = f"full-attention --gate mqar --level basic --arm candidate --first-seed {seed}"
            seconds, exam = sit(database, f"{words} --device {device}")
        scores.append(exam["levels"][0]["arms"]["candidate"]["accuracy"])
        times.append(seconds)
    note = ", ".join(f"{t:.1f} s to {score:.2%}" for t, score in zip(times, scores, strict=True))
    # A seed that ends below 99% never got there.
    reached = median(t if s >= 0.99 else float("inf") for t, s in zip(times, scores, strict=True))
    return Row("exam", "mqar basic", "to 99%", reached, peer_seconds, "zoology", note=note)


def quick(device: str) -> Row:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with scratch() as database:
        before = used()
        seconds, exam = sit(database, f"cells --device {device}")
    busy = (used() - before) / seconds / cores()
    return Row("exam", "cells", "quick", seconds, note=f"{exam['verdict']}, cores {busy:.0%} busy")


def queries() -> Iterator[Row]:
    python = [sys.executable, "-c", "pass"]
    for words in ("--help", "designs"):
        ours, bare = race(partial(cogito, words), partial(subprocess.run, python, check=True))
        yield Row("command", words, "", ours, bare, "bare Python")
    with scratch() as real, scratch() as small, scratch() as large:
        sit(real, f"{_one_step_design(real)} --arm candidate")
        for database, trials in ((small, 100), (large, 100_000)):
            _fill(Runs(database, create=True), Runs(real), trials)
        for words in ("verdicts", "show", "status", "compare e0000 e0001", "prune --older-than 0d"):
            works = (partial(cogito, *words.split(), "--db", path) for path in (large, small))
            ours, theirs = race(*works, seconds=2)
            yield Row("command", words.split()[0], "100,000 trials", ours, theirs, "100 trials")
        yield from _whole_database(large)
    for words in ("audit quick", "audit ledger", "check cells", "exam cells --dry-run"):
        yield Row("command", words, "", _once(*words.split()))


def _once(*arguments: object) -> float:
    began = time.perf_counter()
    cogito(*arguments)
    return time.perf_counter() - began


def _whole_database(database: Path) -> Iterator[Row]:
    """Commands that go through every exam."""
    lines, page, other = (database.with_name(x) for x in ("runs.jsonl", "page.html", "other.db"))
    for words in (
        ("board", "--db", database),
        ("report", "-o", page, "--db", database),
        ("export", "-o", lines, "--db", database),
        ("import", lines, "--db", other),
    ):
        yield Row("command", words[0], "100,000 trials", _once(*words))


def corpora() -> Iterator[Row]:
    """Reading a corpus of made-up words, and auditing `prose` on it."""
    random = np.random.default_rng(0)
    lexicon = ["".join(random.choice([*"etaoinshr."], random.integers(2, 9))) for _ in range(9999)]
    for words in (2**20, 10 * 2**20):
        with scratch() as place, patch.dict(os.environ, XDG_CACHE_HOME=str(place.parent)):
            path = place.with_name("corpus.txt")
            path.write_text(" ".join(lexicon[n % 9999] for n in random.zipf(1.1, words)))
            seconds = _once("audit", "prose", "--corpus", path)
            yield Row("command", "audit prose", f"{path.stat().st_size >> 20} MiB", seconds)


def _one_step_design(database: Path) -> Path:
    level = "{name: copy, role: basic, task: copy, length: 64, prize_bits: 64}"
    database.with_name("gate.yaml").write_text(
        f"{{name: brief, recipe: {{steps: 1}}, levels: [{level}]}}"
    )
    design = database.with_name("design.yaml")
    design.write_text("{name: cells, student: notebook, gate: gate.yaml}")
    return design


def _fill(runs: Runs, source: Runs, trials: int) -> None:
    """With copies of one real exam, whose trial is repeated under other seeds."""
    exam = source.exam("last")
    [result] = exam.results
    assert result.score
    sat, [seat] = exam_rows(exam)
    trial = work_row("", exam.created, "", result.trial)
    copies = []
    for number in range(trials // TRIALS_AN_EXAM):
        key = f"e{number:04}"
        seats = [
            seat | {"exam": key, "trial": f"{key}-{seed}", "score": "s", "seed": seed}
            for seed in range(TRIALS_AN_EXAM)
        ]
        copies.append(ExamRows(sat | {"id": key, "body": sat["body"].replace(exam.id, key)}, seats))
    with runs.database.session(write=True) as session:
        add_rows(session, ScoreRow, [work_row("s", exam.created, "", result.score)])
        add_rows(session, TrialRow, (trial | {"id": s["trial"]} for x in copies for s in x.seats))
        replace_exams(session, copies)

"""Whole commands, timed from outside with their start-up."""

import json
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

from sqlmodel import insert

from benchmarks.timing import Row, race
from cogito.exam.pool import cores
from cogito.store.runs import Runs, exam_row, work_row
from cogito.store.tables import ExamRow, SeatRow, TrialRow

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
        for words in ("verdicts", "show", "status"):
            ours, theirs = race(
                *(partial(cogito, words, "--db", database) for database in (large, small)),
                seconds=2,
            )
            yield Row("command", words, "100,000 trials", ours, theirs, "100 trials")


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
    sat = exam_row(exam).model_dump()
    trial = work_row("", exam.created, "", result.trial).model_dump()
    seat = result.seat._asdict() | {"reused": False}
    with runs.database.session(write=True) as session:
        exams = [sat | {"id": f"e{n}"} for n in range(trials // TRIALS_AN_EXAM)]
        session.exec(insert(ExamRow), params=exams)
        session.exec(insert(TrialRow), params=[trial | {"id": f"t{n}"} for n in range(trials)])
        seats = [
            seat | {"exam": f"e{n // TRIALS_AN_EXAM}", "trial": f"t{n}", "seed": n % TRIALS_AN_EXAM}
            for n in range(trials)
        ]
        session.exec(insert(SeatRow), params=seats)

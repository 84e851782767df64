"""Whole exams, and the commands around them."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
from distributed import LocalCluster

from benchmarks.commands import cogito, once, one_step_design, scratch, sit
from benchmarks.timing import Row, race
from cogito.execution.local import cores
from cogito.store.runs import Runs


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


def sweep(device: str) -> Row:
    """Against its trials' and scores' own time, shared among the cores."""
    with scratch() as database:
        words = f"sweep indexed --set bits=1,2,4,8 --level keyed --seeds 1 --device {device}"
        seconds = once(*words.split(), "--db", database)
        results = [result for exam in Runs(database).exams() for result in exam.results]
    work = {r.trial_id: r.trial.seconds for r in results}
    work |= {r.score_id: r.score.seconds for r in results if r.score and r.score_id}
    return Row("sweep", "indexed", "4 values", seconds, sum(work.values()) / cores(), "its trials")


def commands() -> Iterator[Row]:
    python = [sys.executable, "-c", "pass"]
    for words in ("--help", "designs", "gates"):
        ours, bare = race(partial(cogito, words), partial(subprocess.run, python, check=True))
        yield Row("command", words, "", ours, bare, "bare Python")
    for words in ("audit quick", "audit ledger-written", "check cells", "exam cells --dry-run"):
        yield Row("command", words, "", once(*words.split()))
    with scratch() as database:
        words = f"{one_step_design(database)} --arm candidate --fresh"
        local = sit(database, words)[0]
        yield Row("command", "exam", "one step", local)
        for length in ("4K", "32K"):
            asked = ("--from", length, "--to", length, "--db", database)
            yield Row("command", "stretch", f"64 x {length}", once("stretch", "last", *asked))
        remote = _on_loopback(database, words)
        yield Row("command", "exam --cluster", "one step", remote, local, "local")


def _on_loopback(database: Path, words: str) -> float:
    settings: Any = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **settings) as cluster:
        return sit(database, f"{words} --cluster {cluster.scheduler_address}")[0]


def corpora() -> Iterator[Row]:
    """Reading a corpus of made-up words, and auditing `prose` on it."""
    random = np.random.default_rng(0)
    lexicon = ["".join(random.choice([*"etaoinshr."], random.integers(2, 9))) for _ in range(9999)]
    for words in (2**20, 10 * 2**20):
        with scratch() as place, patch.dict(os.environ, XDG_CACHE_HOME=str(place.parent)):
            path = place.with_name("corpus.txt")
            path.write_text(" ".join(lexicon[n % 9999] for n in random.zipf(1.1, words)))
            seconds = once("audit", "prose", "--corpus", path)
            yield Row("command", "audit prose", f"{path.stat().st_size >> 20} MiB", seconds)

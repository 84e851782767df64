"""This checkout against the last release, which is taken from git's history."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.commands import one_step_design, scratch, sit
from benchmarks.timing import Row, race

RELEASE, AGAINST = "3e7bdf0", "released"
ROOT = Path(__file__).resolve().parents[2]


@contextmanager
def released() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, RELEASE], check=True)
        shutil.unpack_archive(archive, folder, filter="data")
        subprocess.run(
            [sys.executable, "-m", "compileall", "-q", Path(folder, "cogito")], check=True
        )
        yield Path(folder)


@contextmanager
def using(tree: Path) -> Iterator[None]:
    with patch.dict(os.environ, PYTHONPATH=f"{tree}{os.pathsep}{tree / 'scripts'}"):
        yield


def _from_empty(tree: Path, words: str) -> float:
    with using(tree), scratch() as database:
        return sit(database, words)[0]


def exams(device: str) -> Iterator[Row]:
    """T is the release's `cogito exam cells`, from an empty database."""
    with released() as old, scratch() as database:
        whole = _from_empty(old, f"cells --device {device}")
        words = f"cells --gate {old / 'gates' / 'quick.yaml'} --seeds 1 --device {device}"
        yield Row("exam", "cells", "quick, version 1", _from_empty(ROOT, words), whole, "T")
        for design in ("indexed", "indexed --set latent=32", "latent"):
            case = "controls stored" if database.exists() else "quick"
            seconds, exam = sit(database, f"{design} --device {device}")
            yield Row("exam", design, case, seconds, whole, "T", note=exam["verdict"])


def work(device: str, steps: Sequence[tuple[str, int, int]]) -> Iterator[Row]:
    """A one-step exam, these steps, and a long book."""
    with released() as old, scratch() as place, ExitStack() as stack:
        words = f"{one_step_design(place)} --arm candidate --device {device}"
        ours, theirs = race(*(partial(_from_empty, x, words) for x in (ROOT, old)), least=3)
        yield Row("command", "exam", "one step", ours, theirs, AGAINST)
        probes = [stack.enter_context(_probe(tree, device)) for tree in (ROOT, old)]
        same = [x for x in steps if _is_unchanged(x[0], old)]
        for kind, design, rows, length in (
            *(("step", *x) for x in same),
            ("write", "cells", 1, 2**20),
        ):
            asks = (partial(_ask, probe, f"{kind} {design} {rows} {length}") for probe in probes)
            ours, theirs = race(*asks, warm=2 * (kind == "step"), least=7 if kind == "step" else 1)
            yield Row(kind, design, f"{rows} x {length}", ours, theirs, AGAINST)


def _is_unchanged(design: str, old: Path) -> bool:
    then, now = (tree / "designs" / f"{design}.yaml" for tree in (old, ROOT))
    return then.exists() and then.read_bytes() == now.read_bytes()


def _probe(tree: Path, device: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("probe.py")), device]
    with using(tree):
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _ask(probe: subprocess.Popen[str], line: str) -> None:
    assert probe.stdin and probe.stdout
    print(line, file=probe.stdin, flush=True)
    if not probe.stdout.readline():
        raise RuntimeError(f"the probe ended at: {line}")

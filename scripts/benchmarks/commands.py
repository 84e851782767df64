"""Run whole commands, and time them from outside with their start-up."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def cogito(*arguments: object, timeout: float | None = None) -> str:
    command = [sys.executable, "-P", "-m", "cogito", *map(str, arguments)]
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


def once(*arguments: object) -> float:
    began = time.perf_counter()
    cogito(*arguments)
    return time.perf_counter() - began


def one_step_design(database: Path) -> Path:
    level = "{name: copy, role: basic, task: copy, length: 64, prize_bits: 64}"
    database.with_name("gate.yaml").write_text(
        f"{{name: brief, recipe: {{steps: 1}}, levels: [{level}]}}"
    )
    design = database.with_name("design.yaml")
    design.write_text("{name: cells, student: notebook, gate: gate.yaml}")
    return design

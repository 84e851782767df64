"""Run ordinary `cogito` commands, one on each core, and print tables of what they give."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cogito.execution.local import cores

Document = dict[str, Any]


def cogito(arguments: str, workers: int = 1) -> Document:
    print(f"cogito {arguments}", file=sys.stderr, flush=True)
    words = [*shlex.split(arguments), "--workers", str(workers), "--json"]
    command = [sys.executable, "-m", "cogito", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def exam(design: str, levels: str = "", arms: str = "candidate", more: str = "") -> str:
    """The arguments that run these levels to their end, whatever the verdict."""
    words = [f"--level {x}" for x in levels.split()] + [f"--arm {x}" for x in arms.split()]
    return " ".join(filter(None, ["exam", design, *words, more, "--finish"]))


def sit(study: Sequence[str]) -> list[Document]:
    """An exam, and then each of its stretches."""
    sat = cogito(study[0])
    return [sat, *(cogito(f"stretch {sat['id']} {words}") for words in study[1:])]


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


def points(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def with_interval(seed: Document) -> str:
    if seed["outcome"] != "finished":
        return seed["outcome"]
    low, high = seed["intervals"]["accuracy"]
    return f"{points(seed['accuracy'])} ({100 * low:.0f}-{100 * high:.0f})"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")

"""Check CUDA against the CPU, sit real exams and run the GPU benchmarks, within a time limit."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import agreement, commands
from benchmarks.students import Case, Machine, offline_designs
from benchmarks.timing import Row
from cogito.specs.base import InputError

# Each part's share of the time, in seconds. What one leaves goes to the next.
PARTS = {"agreement": 110, "quick": 100, "benchmarks": 130, "lookup": 180}

Check = tuple[str, Callable[[], dict[str, Any]]]


def _timed(row: Row, passed: bool) -> dict[str, Any]:
    return asdict(row) | {"ratio": row.ratio, "passed": passed}


def checks(part: str, machine: Machine) -> Iterator[Check]:
    eager = machine.hardware.precision

    def exam(words: str, wanted: Callable[[float, Any], bool]) -> dict[str, Any]:
        with commands.scratch() as database:
            seconds, found = commands.sit(database, f"{words} --device {machine.context.device}")
        scores = {
            level["name"]: {name: arm["accuracy"] for name, arm in level["arms"].items()}
            for level in found["levels"]
        }
        told = {key: found[key] for key in ("verdict", "reasons")}
        return told | {"seconds": seconds, "scores": scores, "passed": wanted(seconds, found)}

    def long_book() -> dict[str, Any]:
        row = Case(machine, "cells", "30m").long_book(2**17)
        return _timed(row, row.seconds <= 0.02 and float(row.note.split()[0]) <= 500)

    def step(size: str, rows: int, length: int) -> dict[str, Any]:
        row = Case(machine, "cells", size).step(rows, length, size != "tiny", eager)
        return _timed(row, (row.ratio or 0) >= 2)

    def attention() -> dict[str, Any]:
        row = Case(machine, "full-attention", "30m").step(16, 2048, True, eager)
        return _timed(row, (row.rate_share or 0) >= 0.4)

    def lookup(seconds: float, found: Any) -> bool:
        return seconds <= 300 and all(level["passed"] for level in found["levels"])

    if part == "agreement":
        for name in offline_designs():
            yield f"{name} agrees with the CPU", partial(agreement.compare, machine, name)
        yield "compiled cells agrees", partial(agreement.compare, machine, "cells", True)
    elif part == "quick":
        yield (
            "latent earns scale up",
            partial(exam, "latent", lambda _, x: x["verdict"] == "scale up"),
        )
    elif part == "benchmarks":
        yield "a 128K book at 30m: 20 ms and 0.5 GB", long_book
        yield "a step at tiny: 2x eager", partial(step, "tiny", 16, 128)
        yield "a step at 5m: 2x eager", partial(step, "5m", 32, 256)
        yield "full attention at 30m: 40% of the matrix rate", attention
    else:
        words = "cells --gate standard --size 30m --level reach-2k --seeds 1"
        yield "the 2K lookup at 30m: 5 minutes", partial(exam, words, lookup)


def run_part(part: str, machine: Machine) -> None:
    for name, check in checks(part, machine):
        try:
            found = check()
        except Exception as error:
            found = {"passed": False, "error": f"{type(error).__name__}: {error}"[-2000:]}
        print(json.dumps({"check": name} | found), flush=True)


def supervise(part: str, machine: Machine, seconds: float) -> list[dict[str, Any]]:
    """In a process of its own, so that a fault or a hang costs only the rest of this part."""
    command = [sys.executable, "-m", "benchmarks.gpu_check", "--part", part]
    command += ["--device", str(machine.context.device)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            printed = process.communicate(timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            printed = process.communicate()[0]
    lines = [json.loads(line) for line in printed.splitlines() if line.startswith('{"check"')]
    found, missing = {x["check"]: x for x in lines}, {"passed": False, "error": "it did not finish"}
    return [found.get(name, {"check": name} | missing) for name, _ in checks(part, machine)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--only", action="append", choices=PARTS, help="repeatable")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--part", choices=PARTS, help=argparse.SUPPRESS)
    asked, began = parser.parse_args(), time.monotonic()
    try:
        machine = Machine(asked.device)
    except InputError as error:
        parser.error(str(error))
    if asked.part:
        return run_part(asked.part, machine)
    parts, results = [part for part in PARTS if part in (asked.only or PARTS)], []
    for index, part in enumerate(parts):
        deadline = began + sum(PARTS.values()) - sum(PARTS[later] for later in parts[index + 1 :])
        for found in supervise(part, machine, deadline - time.monotonic()):
            print("pass" if found["passed"] else "FAIL", found["check"], found.get("error", ""))
            results.append(found)
        document = {"hardware": machine.hardware.model_dump(), "checks": results}
        asked.output.write_text(
            json.dumps(document | {"seconds": time.monotonic() - began}, indent=2)
        )
    sys.exit(not all(found["passed"] for found in results))


if __name__ == "__main__":
    main()

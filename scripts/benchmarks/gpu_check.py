"""Check CUDA against the CPU, sit real exams and run the GPU benchmarks, within a time limit."""

import argparse
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import agreement, commands, paths
from benchmarks.students import TRANSFORMERS, Case, Machine, offline_designs, transformers_design
from benchmarks.timing import Row
from cogito.execution.local import cores
from cogito.specs.base import InputError
from cogito.trial.hardware import CardFault, tune_process

# The most telling come first. Each has its share of the time, and what one leaves goes to the next.
PARTS = {"paths": 120, "quick": 170, "agreement": 130, "benchmarks": 100, "hf": 100, "lookup": 320}
# Nothing in these is timed, so their checks are shared among several processes.
UNTIMED, MOST_PROCESSES = ("paths", "agreement", "hf"), 12
USUAL, SECONDS = ("paths", "quick", "agreement", "benchmarks"), 520
VERDICTS = {"indexed": "scale up", "cells": "promising", "averaged": "not ready"}  # on a CPU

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

    def hosted(name: str) -> dict[str, Any]:
        with commands.scratch() as place:
            return agreement.compare(machine, transformers_design(name, place.parent))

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

    def verdict(wanted: str, seconds: float, found: Any) -> bool:
        return found["verdict"] == wanted and seconds <= 45

    if part == "paths":
        yield "recorded steps agree with the CPU", partial(agreement.compare, machine, "indexed")
        yield "a resumed trial agrees", partial(paths.resumed, machine)
        yield "notes in host memory agree", partial(paths.host_notes, machine)
        yield "compiled steps agree", partial(agreement.compare, machine, "cells", True)
    elif part == "agreement":
        for name in offline_designs():
            yield f"{name} agrees with the CPU", partial(agreement.compare, machine, name)
    elif part == "hf":
        for name in TRANSFORMERS:
            yield f"transformers' {name} agrees with the CPU", partial(hosted, name)
    elif part == "quick":
        for name, wanted in VERDICTS.items():
            yield f"{name} is {wanted}: 45 s", partial(exam, name, partial(verdict, wanted))
    elif part == "benchmarks":
        yield "a 128K book at 30m: 20 ms and 0.5 GB", long_book
        yield "a step at tiny: 2x eager", partial(step, "tiny", 16, 128)
        yield "a step at 5m: 2x eager", partial(step, "5m", 32, 256)
        yield "full attention at 30m: 40% of the matrix rate", attention
    else:
        words = "cells --gate standard --size 30m --level reach-2k --seeds 1"
        yield "the 2K lookup at 30m: 5 minutes", partial(exam, words, lookup)


def run_checks(part: str, names: list[str], machine: Machine) -> None:
    tune_process()
    for name, check in checks(part, machine):
        if name in names:
            try:
                found = check()
            except Exception:
                found = {"passed": False, "error": traceback.format_exc()[-4000:]}
            print(json.dumps({"check": name} | found), flush=True)


def supervise(
    part: str, names: list[str], device: str, seconds: float, heard: Callable[[Any], None]
) -> None:
    """In a process of its own, so that a fault or a hang costs only the rest of these checks."""
    command = [sys.executable, "-m", "benchmarks.gpu_check", "--part", part, "--device", device]
    command += [f"--check={name}" for name in names]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        (timer := threading.Timer(seconds, os.killpg, (process.pid, signal.SIGKILL))).start()
        for line in process.stdout or ():
            if line.startswith('{"check"'):
                names.remove((found := json.loads(line))["check"])
                heard(found)
        timer.cancel()
    for name in names:
        heard({"check": name, "passed": False, "error": "it did not finish"})


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.json"))
    parser.add_argument(
        "--only", action="append", choices=PARTS, help=f"by default {', '.join(USUAL)}"
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--part", choices=PARTS, help=argparse.SUPPRESS)
    parser.add_argument("--check", action="append", help=argparse.SUPPRESS)
    asked, began = parser.parse_args(), time.monotonic()
    try:
        machine = Machine(asked.device)
    except (InputError, CardFault) as error:
        parser.error(str(error))
    if asked.part:
        return run_checks(asked.part, asked.check, machine)
    parts = [part for part in PARTS if part in (asked.only or USUAL)]
    results, writing = [], threading.Lock()

    def heard(found: dict[str, Any]) -> None:
        with writing:
            cause = found.get("error", "").splitlines()[-1:]
            print("pass" if found["passed"] else "FAIL", found["check"], *cause, flush=True)
            results.append(found)
            document = {"hardware": machine.hardware.model_dump(), "checks": results}
            seconds = {"seconds": time.monotonic() - began}
            asked.output.write_text(json.dumps(document | seconds, indent=2))

    for index, part in enumerate(parts):
        left = began + SECONDS - time.monotonic()
        share = left * PARTS[part] / sum(PARTS[later] for later in parts[index:])
        names = [name for name, _ in checks(part, machine)]
        count = min(cores(), MOST_PROCESSES, len(names)) if part in UNTIMED else 1
        run = partial(supervise, part, device=asked.device, seconds=share, heard=heard)
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(run, (names[first::count] for first in range(count))))
    sys.exit(not all(found["passed"] for found in results))


if __name__ == "__main__":
    main()

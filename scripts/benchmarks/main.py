"""Time cogito against the same students run plainly. Run it with nothing else running."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain

from benchmarks import exams, loops, mechanisms, queries, release
from benchmarks.students import Case, Machine, decoding, offline_designs
from benchmarks.timing import Row
from cogito.cli.options import emit
from cogito.config.load_design import load_design
from cogito.execution.executor import to_stderr
from cogito.report.console import table

# The rows and length of a small and a large input, by gate.
STEPS = dict.fromkeys(("quick", "million", "hops"), ((16, 128), (8, 512)))
STEPS |= {"state": ((128, 8), (64, 32)), "ledger": ((32, 28), (12, 104))}
SCORING = dict.fromkeys(("quick", "million", "hops"), ((8, 128), (16, 512)))
SCORING |= {"state": ((32, 32), (64, 128)), "ledger": ((4, 28), (8, 104))}
LONG = (2**12, 2**15)
# For a student that is quadratic in the length, or holds all of it at once.
SHORTER = (2**9, 2**12)
LARGER = ("cells", "full-attention")
GROUPS = (
    "step",
    "scoring",
    "long",
    "larger",
    "token",
    "ledger",
    "corpus",
    "command",
    "query",
    "loop",
    "mqar",
    "sweep",
    "baseline",
    "release",
    "quick",
)


def groups(
    machine: Machine, designs: list[str], peer: float | None, backbone: str | None
) -> dict[str, Callable[[], Iterable[Row]]]:
    cases, device = [Case(machine, name) for name in designs], machine.context.device.type

    def long() -> Iterator[Row]:
        for case in (case for case in cases if not case.stream.task.running):
            windowed = load_design(case.design).student.name == "notebook"
            yield from map(case.long_book, LONG if windowed else SHORTER)

    def larger() -> Iterator[Row]:
        for name in (name for name in LARGER if name in designs):
            case = Case(machine, name, "5m")
            yield from (case.step(4, 512), case.scoring(8, 512), case.long_book(2**12))
            if name == "cells":
                yield from (case.step(4, 512, fused=True), Case(machine, name, "30m").step(4, 512))

    return {
        "step": lambda: (c.step(*shape) for c in cases for shape in STEPS[c.gate.name]),
        "scoring": lambda: (c.scoring(*shape) for c in cases for shape in SCORING[c.gate.name]),
        "long": long,
        "larger": larger,
        "token": lambda: chain(
            *(decoding(machine, *x) for x in ((1, 128), (32, 128), (32, 2048))),
            mechanisms.reads(machine),
            mechanisms.indexes(machine),
        ),
        "ledger": lambda: chain(mechanisms.scans(machine), mechanisms.grafts(machine, backbone)),
        "corpus": exams.corpora,
        "command": exams.commands,
        "query": queries.queries,
        "loop": loops.loops,
        "mqar": lambda: [exams.mqar(device, peer)],
        "sweep": lambda: [exams.sweep(device)],
        "baseline": lambda: mechanisms.baselines(machine),
        "release": lambda: release.work(
            device, [(c.design, *STEPS[c.gate.name][0]) for c in cases]
        ),
        "quick": lambda: release.exams(device),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=GROUPS, help="repeatable")
    parser.add_argument("--design", action="append", choices=offline_designs(), help="repeatable")
    parser.add_argument("--device", help="cpu, cuda or cuda:N")
    parser.add_argument("--peer-seconds", type=float, help="zoology's basic example, timed here")
    parser.add_argument("--backbone", help="a hub name or a folder, to time a graft on")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    asked = parser.parse_args()
    machine, rows = Machine(asked.device), list[Row]()
    every = groups(machine, asked.design or offline_designs(), asked.peer_seconds, asked.backbone)
    for name in asked.only or GROUPS:
        for row in every[name]():
            to_stderr(f"{row.group}, {row.subject}, {row.case}: {row.seconds:.3g} s {row.note}")
            rows.append(row)
    hardware = machine.hardware
    rates = {name: machine.rate(name) for name in ("float32", hardware.precision)}
    told = ", ".join(f"{rate / 1e9:.0f} in {name}" for name, rate in rates.items())
    title = f"{hardware.name}. GFLOP/s for a worker: {told}"
    headings = ("what", "of", "input", ">ms", ">sooner", "than", ">of rate", "note")
    grid = table(*headings, title=title)
    for row in rows:
        ratio = (f"{row.ratio:.2f}x", row.against) if row.ratio else ("", "")
        share = f"{row.rate_share:.0%}" if row.rate_share else ""
        grid.add_row(
            row.group, row.subject, row.case, f"{1000 * row.seconds:,.1f}", *ratio, share, row.note
        )
    found = [asdict(row) | {"ratio": row.ratio} for row in rows]
    emit({"hardware": hardware, "matrix_rates": rates, "rows": found}, asked.json, grid)


if __name__ == "__main__":
    main()

"""What `check` and `audit` found, drawn for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from cogito.exam.check import CheckReport
from cogito.report import units
from cogito.report.console import hanging, table
from cogito.report.describe import describe_reach
from cogito.specs.base import length_label
from cogito.specs.gate import Gate
from cogito.specs.results import Audit, Call


def inspection(found: CheckReport, modules: bool = False) -> Iterator[RenderableType]:
    fit = found.fit
    yield Text.assemble(
        (f"{found.design} at {found.size}", "bold"),
        f": {fit.parameters:,} parameters of {found.budget:,}, "
        f"width {fit.shape.width}, hidden {fit.shape.hidden}",
    )
    yield from _ending(found.faults, "causal, rows independent, and only the notebook crosses")
    if wiring := found.wiring:
        if modules:
            yield _calls(f"write, on a book of {wiring.reach.length} tokens", wiring.write)
            yield _calls("read", wiring.read)
        entries = ", ".join(
            f"{name} {units.shapes([shape])}" for name, shape in wiring.notebook.items()
        )
        yield Text("\nMeasured by changing tokens", style="bold")
        yield hanging(("Notebook:", entries or "empty"), *describe_reach(wiring.reach))
    if found.costs:
        headings = (">tokens", ">notebook", ">a token", ">read ops", ">a token", ">peak memory")
        grid = table(*headings, title="Cost of one book and one question")
        for length, cost in found.costs.items():
            grid.add_row(
                length_label(length),
                units.size(cost.notebook_bytes),
                units.size(cost.bytes_per_token),
                units.count(cost.read_operations),
                units.count(cost.operations_per_token),
                units.size(cost.peak_bytes),
            )
        yield grid
        if 0 < found.longest_tried < found.longest:
            tried, longest = map(length_label, (found.longest_tried, found.longest))
            yield f"Books past {tried} tokens were too slow to try. The gate goes to {longest}."
        if any(cost.holds_book for cost in found.costs.values()):
            yield "The notebook holds the book's raw tokens, which a memory gate will not pass."


def _calls(title: str, calls: Sequence[Call]) -> Table:
    grid = table("module", "kind", "in", "out", ">params", title=title)
    for call in calls:
        shapes = (units.shapes(call.inputs), units.shapes(call.outputs))
        grid.add_row(call.path, call.kind, *shapes, units.count(call.parameters))
    return grid


def audits(gate: Gate, found: dict[str, Audit]) -> Iterator[RenderableType]:
    grid = table(
        "level", ">tokens", ">prize", ">oracle", ">chance", ">floor", ">pass", "floor set by"
    )
    guesses = table("level", "shortcuts, in %", title="Every shortcut")
    for name, audit in found.items():
        level = gate.level(name)
        shares = map(units.percent, (audit.oracle, audit.chance, audit.floor, audit.pass_line))
        grid.add_row(
            name, length_label(level.length), f"{level.prize_bits:.3g}", *shares, audit.floor_by
        )
        guesses.add_row(name, ", ".join(f"{k} {100 * v:.0f}" for k, v in audit.shortcuts.items()))
    yield grid
    yield guesses
    faults = [f"{name}: {fault}" for name, audit in found.items() for fault in audit.faults]
    yield from _ending(faults, "every oracle is right, and no floor is too high")


def _ending(faults: Sequence[str], passed: str) -> Iterator[RenderableType]:
    if faults:
        yield Text("\nFailed", style="bold red")
        yield hanging(*(("-", fault) for fault in faults))
    else:
        yield Text.assemble(("\nPassed", "bold green"), f": {passed}.")

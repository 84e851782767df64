"""Comparisons and boards, drawn for a terminal."""

import math
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from cogito.analysis.board import Board
from cogito.analysis.compare import Comparison
from cogito.exam.sweep import Sweep
from cogito.report import units
from cogito.report.console import hanging, table, verdict_text
from cogito.specs.base import length_label

BAR = 16


def comparison(found: Comparison) -> Iterator[RenderableType]:
    sides = zip("AB", found.designs, found.ids, found.verdicts, strict=True)
    for side, design, key, name in sides:
        told = Text.assemble(f"{design} on {found.gate}, exam {key}: ", verdict_text(name))
        yield hanging((f"{side}:", told))
    headings = ("level", ">seeds", ">A", ">B", ">B - A", ">95% interval", "ahead", ">exact A, B")
    grid = table(*headings, title="Free-running accuracy, in %")
    several = len({level.sizes for level in found.levels}) > 1
    for level in found.levels:
        grid.add_row(
            f"{level.name} {level.sizes[0]}" if several else level.name,
            str(len(level.seeds)),
            *(f"{100 * accuracy:.1f}" for accuracy in level.accuracies),
            f"{100 * level.difference:+z.1f}",
            " to ".join(f"{100 * end:+z.1f}" for end in level.interval),
            {"first": "A", "second": "B"}.get(level.ahead, ""),
            ", ".join(f"{100 * exact:.0f}" for exact in level.exact),
        )
    yield grid
    if not all(level.paired for level in found.levels):
        yield "With no seed in common, the books differ and the interval is unpaired."
    if any(len(level.seeds) == 1 for level in found.levels):
        yield "One seed's interval covers the books, and not the luck of training. Try --seeds 3."
    longest = max(found.levels, key=lambda level: level.length)
    title = f"Cost of a book of {length_label(longest.length)} tokens"
    grid = table("", ">notebook", ">read ops", title=title)
    for side, cost in zip("AB", longest.costs, strict=True):
        if cost:
            grid.add_row(side, units.size(cost.notebook_bytes), units.count(cost.read_operations))
    yield grid


def board(found: Board, rows: int) -> Iterator[RenderableType]:
    exams = units.several(found.exams, "exam")
    yield Text(f"{found.gate} ({found.gate_fingerprint[:8]}), from {exams}", "bold")
    sized = len({entry.size for entry in found.entries}) > 1
    loaded = any(entry.capacity is not None for entry in found.entries)
    figures = (">passed", ">mean", ">exact", ">notebook", ">read")
    grid = table(">#", "design", "verdict", *[">bits"] * loaded, *figures)
    for column in grid.columns[2:]:
        column.no_wrap = True
    for entry in found.entries[:rows]:
        grid.add_row(
            str(entry.rank),
            Text.assemble(
                entry.design + f" {entry.size}" * sized + " ★" * entry.best_trade_off,
                (f"\n{entry.exam}", "dim"),
            ),
            verdict_text(entry.verdict).append(f"\n{units.several(entry.seeds, 'seed')}", "dim"),
            *[units.kept(entry.capacity, entry.at_least)] * loaded,
            f"{entry.passed}/{entry.gating}",
            units.percent(entry.accuracy).rstrip("%"),
            units.percent(entry.exact).rstrip("%"),
            units.size(entry.notebook_bytes),
            units.count(entry.read_operations),
        )
    yield grid
    yield "★ No other design is really better in one way, and as good in the rest."
    yield "Ranked by verdict, bits kept, levels passed, and then any real lead in the mean."
    if len(found.entries) > rows:
        yield f"{len(found.entries) - rows} more rank lower. See them with --limit."
    if found.left_out:
        others = units.several(found.left_out, "exam")
        yield f"Left out: {others} on other versions of {found.gate}."


def sweep(found: Sweep) -> Iterator[RenderableType]:
    sized = len({point.size for point in found.points}) > 1
    names = {point: point.design + f" {point.size}" * sized for point in found.points}
    title = (
        f"{units.several(len(names), 'point')} on {found.gate}, in {units.duration(found.seconds)}"
    )
    figures = (">width", ">bits", ">mean", ">exact", ">notebook", ">read")
    grid = table("", "verdict", *figures, title=title)
    for point, name in names.items():
        grid.add_row(
            Text.assemble(name, (f"\n{point.exam}", "dim")),
            verdict_text(point.verdict),
            f"{point.width}/{point.hidden}" if point.width else "-",
            units.kept(point.capacity, point.at_least),
            *(units.percent(share).rstrip("%") for share in (point.accuracy, point.exact)),
            units.size(point.notebook_bytes),
            units.count(point.read_operations),
        )
    yield grid
    yield "The width is the model's and then the feed-forward layers', as fitted to the budget."
    if found.widths_differ:
        yield "The model's width differs across the sweep, which may explain some of the rest."
    most = math.log2(max(point.capacity or 0 for point in names) + 1)
    headings = (">notebook", "", "mean accuracy", *["capacity, in doublings"] * bool(most))
    plot = table(*headings, title="Against the notebook's bytes")
    measured = (point for point in names if point.notebook_bytes is not None)
    for point in sorted(measured, key=lambda point: point.notebook_bytes or 0):
        shares = [
            point.accuracy or 0,
            *([math.log2((point.capacity or 0) + 1) / most] if most else []),
        ]
        bars = (Text(("█" * round(BAR * share)).ljust(BAR, "░"), "cyan") for share in shares)
        plot.add_row(units.size(point.notebook_bytes), names[point], *bars)
    yield plot

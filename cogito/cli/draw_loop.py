"""A loop's summary, drawn for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from cogito.loop.forecast import Forecast
from cogito.report import units
from cogito.report.console import hanging, table, verdict_text
from cogito.report.loop_summary import FRONTIER_HEADINGS, LoopSummary, Tried

ROWS, MOVES = 40, 8


def summary(loop: LoopSummary) -> Iterator[RenderableType]:
    spent, limits = loop.spent, loop.limits
    state = f"{loop.state}: {loop.reason}" if loop.reason else loop.state
    yield Text.assemble(
        (f"Loop {loop.id}, from {loop.start} on {loop.gate}", "bold"), f" ({state})"
    )
    used = f"{units.duration(spent.seconds)} of {units.duration(3600 * (limits.hours or 0))}, "
    used += units.several(spent.exams, "exam") + f" of {limits.exams}" * bool(limits.exams)
    used += f", {units.several(spent.calls, 'call')}, {spent.tokens:,} tokens" * bool(spent.calls)
    rows = [("Spent:", f"{used}; proposer {loop.proposer}")] * bool(loop.proposer)
    if best := loop.best:
        rows.append(("Best:", f"experiment {best.number}, {best.name}: {best.standing}"))
    yield hanging(*rows, *(("Now:", line) for line in loop.doing))
    shown = [x for x in loop.experiments[:-ROWS] if x.outcome in ("start", "new best")]
    grid = table(">#", ">from", "change", "provisional", ">notebook", "outcome", title="Tried")
    for column in (3, 4, 5):
        grid.columns[column].no_wrap = True
    for tried in (*shown, *loop.experiments[-ROWS:]):
        grid.add_row(
            str(tried.number),
            str(tried.parent or ""),
            tried.label,
            verdict_text(tried.provisional.verdict) if tried.provisional else "",
            units.size(tried.cost.notebook_bytes) if tried.cost else "",
            tried.outcome or "open",
        )
    yield grid
    if hidden := len(loop.experiments) - grid.row_count:
        yield f"{hidden} earlier ones are left out. --json and `cogito report` have them all."
    number, change, *figures = FRONTIER_HEADINGS
    title = "The frontier, by provisional scores: no other design beats these in every way"
    grid = table(f">{number}", change, *(f">{x}" for x in figures), title=title)
    for row in loop.frontier_rows:
        grid.add_row(*row)
    yield grid
    if loop.frontier_moves:
        yield hanging(("Moves:", "; ".join(loop.frontier_moves[-MOVES:]) + "."))
    for title, lines in (("Learned", loop.learned), ("Next", loop.next)):
        if lines:
            yield Text(f"\n{title}", style="bold")
            yield hanging(*(("-", line) for line in lines))


def forecast(found: Forecast) -> Iterator[RenderableType]:
    yield (
        f"{units.duration(3600 * found.hours)} on {units.several(found.workers, 'worker')} will "
        f"buy about {units.several(found.experiments, 'experiment')} from {found.start} on "
        f"{found.gate}: one every {units.duration(found.seconds_each)}, with confirmations."
    )
    if found.measured:
        yield "That is this loop's pace so far."
    else:
        yield (
            f"The start and the controls take {units.duration(found.setup_seconds)} first. These "
            "times assume that each trial uses its whole budget, and many end sooner."
        )


def experiment(tried: Tried) -> Iterator[RenderableType]:
    yield Text(f"Experiment {tried.number}, {tried.name}: {tried.outcome or 'queued'}", "bold")
    rows = [("Change:", tried.label), ("Verdict:", tried.standing), ("Detail:", tried.detail)]
    if seen := tried.provisional:
        rows.append(("Scores:", ", ".join(f"{k} {v:.1%}" for k, v in seen.accuracy.items())))
        rows += [("Finding:", f"{x.kind} on {x.level}. {x.text}") for x in seen.diagnosis]
    yield hanging(*(row for row in rows if row[1]))
    if tried.diff:
        yield Text(tried.diff)

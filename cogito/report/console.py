"""Standard output and standard error. Users' text is never read as markup."""

from typing import Any

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

VERDICT_STYLES = {
    "scale up": "bold green",
    "promising": "bold cyan",
    "inconclusive": "bold yellow",
    "not ready": "bold red",
    "invalid": "bold magenta",
}


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


class Grid(Table):
    """A table whose heading stands above it, free of its width."""

    heading: str | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.rows:
            if self.heading:
                yield Text(f"\n{self.heading}", style="bold")
            yield from super().__rich_console__(console, options)


def table(*headings: str, title: str | None = None) -> Table:
    """A heading that starts with `>` is set to the right. With no rows, nothing is drawn."""
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    grid.heading = title
    for heading in headings:
        justify: Any = "right" if heading.startswith(">") else "left"
        grid.add_column(Text(heading.removeprefix(">")), justify=justify, overflow="fold")
    return grid


def hanging(*rows: tuple[str, str | Text]) -> Table:
    """Labels, each with text that wraps beside it."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def verdict_text(verdict: str | None, provisional: bool = False) -> Text:
    name = (verdict or "unfinished"), VERDICT_STYLES.get(verdict or "", "dim")
    return Text.assemble(name, " (provisional)" * bool(verdict and provisional))

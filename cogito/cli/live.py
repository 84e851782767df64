"""Progress on standard error: a live table in a terminal, and plain lines in a pipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.text import Text

from cogito.cli.console import console, say, table
from cogito.exam.progress import Running, Status, Watcher
from cogito.report.units import duration, percent
from cogito.specs.exam import Result, Seat

SECONDS_BETWEEN_LINES = 10
BAR = 5


@contextmanager
def progress(quiet: bool = False) -> Iterator[tuple[Watcher, Callable[[str], None]]]:
    """A watcher, and a function that prints a line without disturbing it."""
    errors, began = console(stderr=True), time.monotonic()
    if quiet or not errors.is_terminal or errors.is_dumb_terminal:
        yield (lambda status: None) if quiet else Lines(began), say
        return
    starting = Text("Starting workers...")
    with Live(starting, console=errors, transient=True, redirect_stdout=False) as live:
        yield (
            lambda status: live.update(_board(status, began, errors.height - 6)),
            lambda line: errors.print(line, soft_wrap=True),
        )


def _clock(status: Status, began: float) -> str:
    left = status.seconds_left()
    guess = f", about {duration(max(10, round(left, -1)))} left" if left else ""
    return f"{duration(round(time.monotonic() - began))} so far{guess}"


def _place(seat: Seat, status: Status) -> str:
    request = status.exam.request
    size = f" {seat.size}" if len(request.sizes) > 1 else ""
    return seat.level + size + (f" seed {seat.seed}" if len(request.seeds) > 1 else "")


def _ending(result: Result) -> str:
    score = percent(result.figures.accuracy) if result.figures else result.outcome
    return f"{score} reused" if result.reused else score


class Lines:
    def __init__(self, began: float) -> None:
        self.began = self.spoke = began
        self.told: set[Seat] = set()

    def __call__(self, status: Status) -> None:
        for result in status.exam.results:
            if result.seat not in self.told and result.seat in status.seats:
                self.told.add(result.seat)
                say(f"{_place(result.seat, status)}, {result.seat.arm}: {_ending(result)}")
        under_way = [(r.seat, r.progress) for r in status.running if r.seat and r.progress.total]
        if under_way and time.monotonic() - self.spoke >= SECONDS_BETWEEN_LINES:
            self.spoke = time.monotonic()
            for seat, now in under_way:
                point = now.point
                line = f"{now.phase} {now.done}/{now.total}"
                line += f", try {now.attempt}" if now.attempt > 1 else ""
                line += f", {point.accuracy:.0%} at {point.length} tokens" if point else ""
                say(f"  {_place(seat, status)}, {seat.arm}: {line}")
            say(f"  {_clock(status, self.began)}")


def _under_way(running: Running) -> Text:
    now = running.progress
    if not now.total:
        return Text(now.phase, style="yellow")
    filled = BAR * now.done // now.total
    note = f"{now.point.accuracy:.0%}" if now.point else "score" if now.phase == "scoring" else ""
    again = "²" if now.attempt > 1 else ""
    return Text(f"{'█' * filled}{'░' * (BAR - filled)}{again} {note}", style="yellow")


def _board(status: Status, began: float, height: int) -> Group:
    cells = {seat: Text("waiting", style="dim") for seat in status.seats}
    cells |= {r.seat: Text(_ending(r)) for r in status.exam.results if r.seat in cells}
    running = {r.seat: _under_way(r) for r in status.running if r.seat}
    cells, arms = cells | running, status.exam.request.gate.arms
    rows = list(dict.fromkeys(seat._replace(arm="") for seat in cells))
    active = [rows.index(seat._replace(arm="")) for seat in running]
    first = max(0, min(min(active, default=0), len(rows) - height))
    grid = table("level", *arms)
    for column in grid.columns[1:]:
        column.min_width = 13
    for row in rows[first : first + max(height, 1)]:
        grid.add_row(_place(row, status), *(cells.get(row._replace(arm=arm), "") for arm in arms))
    request = status.exam.request
    heading = Text(f"{request.design.name} sits {request.gate.name}", style="bold")
    return Group(heading, grid, Text(_clock(status, began)))

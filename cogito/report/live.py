"""Progress on standard error: a live table in a terminal, and plain lines in a pipe."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from cogito.execution.executor import to_stderr
from cogito.execution.progress import Running, Status, Watcher
from cogito.report.console import console, table
from cogito.report.units import duration, percent
from cogito.specs.exam import Result, TrialKey

SECONDS_BETWEEN_LINES, SECONDS_TO_FIRST_LINE = 10, 5
PREPARING = "Loading and building the students"
BAR = 5


@contextmanager
def progress(quiet: bool = False) -> Iterator[tuple[Watcher, Callable[[str], None]]]:
    """A watcher, and a function that prints a line without disturbing it."""
    errors, began = console(stderr=True), time.monotonic()
    if quiet:
        yield lambda status: None, to_stderr
    elif not errors.is_terminal or errors.is_dumb_terminal:
        with closing(Lines(began)) as lines:
            yield lines, to_stderr
    else:
        starting = Spinner("dots", PREPARING)
        with Live(starting, console=errors, transient=True, redirect_stdout=False) as live:
            yield (
                lambda status: live.update(_board(status, began, errors.height - 6)),
                lambda line: errors.print(line, soft_wrap=True),
            )


def _clock(status: Status, began: float) -> str:
    left = status.seconds_left()
    guess = f", about {duration(max(10, round(left, -1)))} left" if left else ""
    return f"{duration(round(time.monotonic() - began))} so far{guess}"


def _place(key: TrialKey, status: Status) -> str:
    request = status.exam.request
    size = f" {key.size}" if len(request.sizes) > 1 else ""
    return key.level + size + (f" seed {key.seed}" if request.seeds != (key.seed,) else "")


def _ending(result: Result) -> str:
    score = percent(result.figures.accuracy) if result.figures else result.outcome
    return f"{score} reused" if result.reused else score


class Lines:
    def __init__(self, began: float) -> None:
        self.began, self.spoke = began, began + SECONDS_TO_FIRST_LINE - SECONDS_BETWEEN_LINES
        self.told: set[TrialKey] = set()
        self.preparing = threading.Timer(SECONDS_TO_FIRST_LINE, to_stderr, [f"{PREPARING}..."])
        self.preparing.start()

    def close(self) -> None:
        self.preparing.cancel()

    def __call__(self, status: Status) -> None:
        self.preparing.cancel()
        for result in status.exam.results:
            if result.key not in self.told and result.key in status.keys:
                self.told.add(result.key)
                to_stderr(f"{_place(result.key, status)}, {result.key.arm}: {_ending(result)}")
        under_way = [(r.key, r.progress) for r in status.running if r.key and r.progress.total]
        if under_way and time.monotonic() - self.spoke >= SECONDS_BETWEEN_LINES:
            self.spoke = time.monotonic()
            for key, now in under_way:
                point = now.point
                line = f"{now.phase} {now.done}/{now.total}"
                line += f", try {now.attempt}" if now.attempt > 1 else ""
                line += f", {point.accuracy:.0%} at {point.length} tokens" if point else ""
                to_stderr(f"  {_place(key, status)}, {key.arm}: {line}")
            to_stderr(f"  {_clock(status, self.began)}")


def _under_way(running: Running) -> Text:
    now = running.progress
    if not now.total:
        return Text(now.phase, style="yellow")
    filled = BAR * now.done // now.total
    note = f"{now.point.accuracy:.0%}" if now.point else "score" if now.phase == "scoring" else ""
    again = " ²³⁴"[now.attempt - 1].strip()
    return Text(f"{'█' * filled}{'░' * (BAR - filled)}{again} {note}", style="yellow")


def _board(status: Status, began: float, height: int) -> Group:
    cells = {key: Text("waiting", style="dim") for key in status.keys}
    cells |= {r.key: Text(_ending(r)) for r in status.exam.results if r.key in cells}
    running = {r.key: _under_way(r) for r in status.running if r.key}
    cells, arms = cells | running, status.exam.request.gate.arms
    rows = list(dict.fromkeys(key._replace(arm="") for key in cells))
    active = [rows.index(key._replace(arm="")) for key in running]
    rivals = [f"{_place(k, status)}, {k.arm}: {x}" for k, x in running.items() if k.arm not in arms]
    first = max(0, min(min(active, default=0), len(rows) - height))
    grid = table("level", *arms)
    for column in grid.columns[1:]:
        column.min_width = 13
    for row in rows[first : first + max(height, 1)]:
        grid.add_row(_place(row, status), *(cells.get(row._replace(arm=arm), "") for arm in arms))
    request = status.exam.request
    heading = Text(f"{request.design.name} sits {request.gate.name}", style="bold")
    return Group(heading, grid, *map(Text, rivals), Text(_clock(status, began)))

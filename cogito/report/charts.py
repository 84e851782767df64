"""The charts of the HTML report, as SVG."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, cycle
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, PercentFormatter

from cogito.analysis.board import Board
from cogito.report import units
from cogito.report.document import ArmReport, ExamReport, LevelReport
from cogito.specs.base import length_label
from cogito.specs.gate import CANDIDATE, FULL_ATTENTION, NO_MEMORY

# From the Okabe-Ito palette, which stays distinct for colour-blind readers.
USUAL = {CANDIDATE: "#D55E00", FULL_ATTENTION: "#0072B2", NO_MEMORY: "#777777"}
OTHERS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cogito",
    "font.size": 10,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
LABELLED = 6

Mark = tuple[float, float, tuple[float, float]]  # x, y and y's interval


@dataclass(frozen=True)
class Chart:
    title: str
    svg: bytes


def colours(exam: ExamReport) -> dict[str, str]:
    others = cycle(OTHERS)
    return {arm: USUAL.get(arm) or next(others) for arm in exam.arms}


def _chart(
    title: str,
    draw: Callable[[Axes], None],
    height: float = 2.4,
    left: float = 0.15,
    width: float = 4,
) -> Chart:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height))
        figure.subplots_adjust(left, 0.5 / height, 0.96, 1 - 0.12 / height)
        draw(figure.add_subplot())
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Chart(title, svg.getvalue())


def _accuracy_axis(axes: Axes, label: str, floor: float) -> None:
    axes.axhline(floor, color="#999999", linestyle=":", linewidth=1)
    axes.set(xlabel=label, ylim=(0, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _line(axes: Axes, exam: ExamReport, arm: str, marks: Sequence[Mark]) -> None:
    if marks:
        xs, ys, bounds = zip(*marks, strict=True)
        order, marker = 3 if arm == CANDIDATE else 2, "o" if len(xs) <= 12 else ""
        axes.plot(xs, ys, color=colours(exam)[arm], marker=marker, markersize=4, zorder=order)
        lows, highs = zip(*bounds, strict=True)
        axes.fill_between(xs, lows, highs, color=colours(exam)[arm], alpha=0.15, linewidth=0)


def ladder(exam: ExamReport) -> Chart:
    def draw(axes: Axes) -> None:
        for row, level in enumerate(exam.levels):
            axes.barh(row, level.floor, 0.8, color="#e8e8e8")
            axes.vlines(level.pass_line, row - 0.4, row + 0.4, color="black", linewidth=1)
            for index, (name, arm) in enumerate(level.arms.items()):
                if arm.intervals:
                    y = row + 0.72 * ((index + 0.5) / len(level.arms) - 0.5)
                    axes.hlines(y, *arm.intervals.accuracy, color=colours(exam)[name])
                    scores = [seed.accuracy for seed in arm.seeds if seed.accuracy is not None]
                    axes.scatter(scores, [y] * len(scores), 14, colours(exam)[name], zorder=3)
        names = [exam.label(level)[:16] for level in exam.levels]
        axes.set_yticks(range(len(names)), names)
        axes.set(xlim=(0, 1.03), ylim=(len(names) - 0.5, -0.5), xlabel="free-running accuracy")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    title = "Each seed, against the floor (grey) and the pass line (black)"
    return _chart(title, draw, height=0.7 + 0.45 * len(exam.levels), left=0.28)


def _scored(levels: Sequence[LevelReport]) -> list[LevelReport]:
    return [level for level in levels if level.arms[CANDIDATE].intervals]


def curves(exam: ExamReport) -> list[Chart]:
    def draw(level: LevelReport, axes: Axes) -> None:
        for name, arm in reversed(level.arms.items()):
            for index, attempt in enumerate(arm.tries):
                steps, scores = [p.step for p in attempt.curve], [p.accuracy for p in attempt.curve]
                style = "-" if index == arm.chosen_try else "--"
                axes.plot(steps, scores, style, color=colours(exam)[name], linewidth=1.3)
        _accuracy_axis(axes, "step", level.floor)

    trained = [level for level in _scored(exam.levels) if not level.weights_of]
    return [_chart(exam.label(level), partial(draw, level)) for level in trained]


def profiles(exam: ExamReport, figure: str, label: str) -> list[Chart]:
    """`figure` is by_letter or by_depth."""

    def points(arm: ArmReport) -> list[Mark]:
        if not arm.intervals:
            return []
        pairs = zip(getattr(arm, figure), getattr(arm.intervals, figure), strict=True)
        return [(x, y, bounds) for x, (y, bounds) in enumerate(pairs, 1) if y is not None]

    def draw(level: LevelReport, axes: Axes) -> None:
        for name, arm in level.arms.items():
            _line(axes, exam, name, points(arm))
        _accuracy_axis(axes, "position" if level.running else label, level.chance)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    # Of the stretches, the longest show the most.
    levels = [*exam.levels, *_scored(exam.stretches)[-2:]]
    shown = [level for level in levels if len(points(level.arms[CANDIDATE])) > 1]
    return [_chart(exam.label(level), partial(draw, level)) for level in shown]


def by_length(exam: ExamReport) -> Iterator[Chart]:
    def draw(levels: list[LevelReport], axes: Axes) -> None:
        for name in exam.arms:
            arms = [(level.length, level.arms[name]) for level in levels]
            marks = [(n, a.accuracy or 0, a.intervals.accuracy) for n, a in arms if a.intervals]
            _line(axes, exam, name, marks)
        _log_axis(axes, lambda tokens: length_label(round(tokens)))
        _accuracy_axis(axes, "tokens", levels[-1].floor)

    every = [*exam.levels, *exam.stretches]
    for trained in _scored(exam.levels):
        if longer := [x for x in every if (x.weights_of, x.size) == (trained.name, trained.size)]:
            levels = sorted([trained, *longer], key=lambda level: level.length)
            yield _chart(f"The weights of {exam.label(trained)}", partial(draw, levels))


def by_load(exam: ExamReport) -> Iterator[Chart]:
    def draw(level: LevelReport, axes: Axes) -> None:
        for arm, found in exam.capacity.items():
            _line(axes, exam, arm, [(x.bits, x.accuracy, x.interval) for x in found.loads])
        axes.axhline(level.pass_line, color="black", linewidth=1)
        _log_axis(axes, lambda bits: length_label(round(bits)))
        _accuracy_axis(axes, "bits in the book", level.floor)

    for level in [x for x in exam.levels if x.capacity and exam.capacity][-1:]:
        yield _chart(f"The weights of {exam.label(level)}", partial(draw, level))


def frontier(exam: ExamReport) -> Iterator[Chart]:
    def draw(axes: Axes) -> None:
        points = sorted(exam.frontier, key=lambda point: (point.state_bytes, -point.bits))
        rivals = [point for point in points if point.arm != CANDIDATE]
        heights = list(accumulate((point.bits for point in rivals), max))
        axes.step([x.state_bytes for x in rivals], heights, where="post", color="#bbbbbb")
        for index, point in enumerate(sorted(points, key=lambda point: point.bits)):
            colour = USUAL[CANDIDATE if point.arm == CANDIDATE else FULL_ATTENTION]
            # The candidate is the larger, so that it shows behind a baseline in the same place.
            area, order = (80, 3) if point.arm == CANDIDATE else (18, 4)
            axes.scatter(point.state_bytes, point.bits, area, colour, zorder=order)
            axes.annotate(
                point.arm,
                (point.state_bytes, point.bits),
                (1.04, (index + 0.5) / len(points)),
                textcoords="axes fraction",
                color=colour,
                fontsize=8,
                va="center",
                arrowprops={"arrowstyle": "-", "color": "#cccccc", "lw": 0.6, "relpos": (0, 0.5)},
            )
        _log_axis(axes, units.size)
        axes.set(xlabel="bytes of state", ylabel="capacity, in bits", ylim=(0, None))
        axes.figure.subplots_adjust(right=0.74)
        axes.xaxis.set_major_locator(LogLocator(2, numticks=3))

    if exam.frontier:
        yield _chart("Capacity against state", draw, height=3.2, left=0.12, width=5.5)


def trade_offs(board: Board) -> Iterator[Chart]:
    def draw(
        field: str, label: str, unit: Callable[[float], str], axes: Axes, up: str = "accuracy"
    ) -> None:
        places = {entry: (getattr(entry, field), getattr(entry, up) or 0) for entry in entries}
        best = [entry for entry in entries if entry.best_trade_off]
        for group, colour in ((entries, "#bbbbbb"), (best, USUAL[CANDIDATE])):
            axes.scatter([places[e][0] for e in group], [places[e][1] for e in group], 14, colour)
        named = [*best, *(entry for entry in entries if entry not in best)][:LABELLED]
        for index, entry in enumerate(sorted(named, key=places.__getitem__)):
            axes.annotate(
                entry.design
                if len(entry.design) <= 32
                else f"{entry.design[:8]}…{entry.design[-23:]}",
                places[entry],
                (0.03 + 0.08 * index, 0.5 - 0.09 * index),
                textcoords="axes fraction",
                arrowprops={"arrowstyle": "-", "color": "#777777", "linewidth": 0.6},
            )
        _log_axis(axes, unit)
        if up == "accuracy":
            _accuracy_axis(axes, label, 0)
        else:
            axes.set_yscale("symlog", base=2)
            axes.set(xlabel=label, ylim=(0, 2 * max(y for _, y in places.values())))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: length_label(round(y))))

    entries = [e for e in board.entries if e.notebook_bytes and e.read_operations]
    if len(entries) > 1:
        for axis in (
            ("notebook_bytes", "notebook size", units.size),
            ("read_operations", "read operations", units.count),
        ):
            yield _chart(f"Mean accuracy against {axis[1]}", partial(draw, *axis))
        if any(entry.capacity for entry in entries):
            size = ("notebook_bytes", "notebook size", units.size)
            yield _chart("Bits kept against notebook size", partial(draw, *size, up="capacity"))


def _log_axis(axes: Axes, unit: Callable[[float], str]) -> None:
    axes.set_xscale("log", base=2)
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.5, high * 1.5)
    axes.xaxis.set_major_locator(LogLocator(2, numticks=6))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: unit(value)))

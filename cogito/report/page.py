"""One exam and its gate's board, as a single HTML file that needs no network and no script."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from cogito.analysis.board import Board
from cogito.report import charts, describe, units
from cogito.report.describe import describe_reach
from cogito.report.document import ExamReport
from cogito.report.loop_summary import FRONTIER_HEADINGS, LoopSummary
from cogito.specs.base import length_label

BOARD_ROWS = 25


def page(exam: ExamReport, board: Board, summary: LoopSummary | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("cogito.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    running = all(level.running for level in exam.levels)
    sections = [
        (
            "The frontier",
            "The bits at which quoting falls to the pass line. Grey is the best baseline.",
            list(charts.frontier(exam)),
        ),
        (
            "By load",
            "Free-running accuracy at doubling loads, until it falls below the pass line (black).",
            list(charts.by_load(exam)),
        ),
        (
            "Learning curves",
            "Accuracy on the selection stream, while the books grow. A dashed try was not scored.",
            charts.curves(exam),
        ),
        (
            "By position" if running else "By letter",
            "Token by token." if running else "Given the right earlier letters. A drop is a wall.",
            charts.profiles(exam, "by_letter", "letter of the answer"),
        ),
        (
            "By length",
            "Free-running accuracy of the same weights on longer books.",
            list(charts.by_length(exam)),
        ),
        (
            "By depth",
            "Given the right earlier letters. Forgetting tilts the line, and dilution lowers it.",
            charts.profiles(exam, "by_depth", "fifth of the book, from its start"),
        ),
    ]
    return environment.get_template("page.html").render(
        exam=exam,
        board=board,
        summary=summary,
        frontier_headings=FRONTIER_HEADINGS,
        board_rows=BOARD_ROWS,
        arms=exam.arms,
        colours=charts.colours(exam),
        ladder=charts.ladder(exam),
        sections=sections,
        trade_offs=list(charts.trade_offs(board)),
        reach=describe_reach(exam.wiring.reach) if exam.wiring else [],
        units=units,
        probes=describe,
        length_label=length_label,
    )

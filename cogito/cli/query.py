"""Commands that read past results. None of them creates the database."""

import re
from typing import Annotated, get_args

from typer import Option

from cogito.cli import options


def verdicts(
    design: Annotated[str | None, Option(help="Only exams of the design with this name.")] = None,
    gate: Annotated[str | None, Option(help="Only exams on the gate with this name.")] = None,
    verdict: Annotated[str | None, Option(help='Only this verdict, such as "scale up".')] = None,
    since: Annotated[str | None, Option(help="A date, or an age such as 12h or 7d.")] = None,
    limit: Annotated[
        int | None, Option(min=1, max=10**9, help="At most this many. A table shows 50 by default.")
    ] = None,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """List past exams, newest first."""
    from cogito.cli.console import emit, table, verdict_text
    from cogito.specs.base import InputError
    from cogito.specs.document import unknown
    from cogito.specs.exam import VerdictName
    from cogito.specs.variation import variant_names
    from cogito.store.runs import open_runs

    verdict = verdict and re.sub("[-_]", " ", verdict.lower())
    if verdict and verdict not in get_args(VerdictName):
        raise InputError(f"--verdict: {unknown('verdict', verdict, get_args(VerdictName))}")
    most = limit or (None if json else 50)
    runs = open_runs(database)
    found = runs.summaries(
        options.moment("--since", since) if since else None,
        most,
        design=design and runs.known_as("design", design),
        gate=gate and runs.known_as("gate", gate),
        verdict=verdict,
    )
    if json or not found:
        return emit(found, json, "No exams found.")
    grid = table("exam", "started", "design", "gate", "size", "verdict")
    for column in (0, 1, 5):
        grid.columns[column].no_wrap = True
    names = variant_names(runs.namesakes())
    for exam in found:
        started = f"{exam.created.astimezone():%Y-%m-%d %H:%M}"
        grid.add_row(
            exam.id,
            started,
            names.get((exam.design, exam.design_fingerprint), exam.design),
            exam.gate,
            exam.sizes,
            verdict_text(exam.verdict).append("?" * (exam.stream == "selection")),
        )
    more = [f"These are the newest {most}. See more with --limit."] * (
        len(found) == most and not limit
    )
    if any(exam.stream == "selection" for exam in found):
        more.append("? Provisional: scored on the selection stream, for a loop's proposers.")
    emit(found, json, grid, *more)


def show(
    exam: options.ExamName = "last", database: options.Database = None, json: options.Json = False
) -> None:
    """Show one exam: its verdict, every trial and seed, and the command that repeats it."""
    from cogito.cli import draw_exam
    from cogito.cli.console import emit
    from cogito.report.document import report
    from cogito.store.runs import open_runs

    document = report(open_runs(database).exam(exam))
    emit(document, json, *draw_exam.summary(document), *draw_exam.details(document))


def compare(
    first: options.ExamName,
    second: options.ExamName,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Set two exams' candidates side by side, with paired differences and their intervals."""
    from cogito.cli import draw_ranking
    from cogito.cli.console import emit
    from cogito.exam import compare as comparing
    from cogito.store.runs import open_runs

    runs = open_runs(database)
    found = comparing.compare(runs.exam(first), runs.exam(second))
    emit(found, json, *draw_ranking.comparison(found))


def board(
    gate: Annotated[
        str | None, Option(help="A gate's name or file. By default, the last exam's gate.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="Rows in the table.")] = 30,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Rank the designs that sat one gate, and mark the best trade-offs."""
    from cogito.cli import draw_ranking
    from cogito.cli.console import emit
    from cogito.exam import board as ranking
    from cogito.store.runs import open_runs

    runs = open_runs(database)
    found = ranking.board(runs, *ranking.find_gate(runs, gate))
    emit(found, json, *draw_ranking.board(found, limit))

"""Commands that read past results. None of them creates the database."""

from typing import Annotated

from typer import Argument, Option

import cogito
from cogito.cli import options
from cogito.cli.options import emit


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
    from cogito.report.console import table, verdict_text

    most = limit or (None if json else 50)
    after = options.moment("--since", since) if since else None
    found, names = cogito.api.list_exams(design, gate, verdict, after, most, database)
    if json or not found:
        return emit(found, json, "No exams found.")
    grid = table("exam", "started", "design", "gate", "size", "verdict")
    for column in (0, 1, 5):
        grid.columns[column].no_wrap = True
    for exam in found:
        started = f"{exam.created.astimezone():%Y-%m-%d %H:%M}"
        name = names.get((exam.design, exam.design_fingerprint), exam.design)
        given = verdict_text(exam.verdict).append("?" * (exam.stream == "selection"))
        grid.add_row(exam.id, started, name, exam.gate, exam.sizes, given)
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

    document = cogito.api.load_exam(exam, db=database)
    emit(document, json, *draw_exam.summary(document), *draw_exam.details(document))


def compare(
    exams: Annotated[
        list[str], Argument(metavar="EXAM...", help="Two or more: an id, a design's name, or last.")
    ],
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Set the first exam's candidate beside each other's, with differences and intervals."""
    from cogito.cli import draw_ranking

    found = cogito.api.compare_exams(exams, database)
    drawn = [part for pair in found for part in ("", *draw_ranking.comparison(pair))][1:]
    emit(found[0] if len(found) == 1 else {"comparisons": found}, json, *drawn)


def board(
    gate: Annotated[
        str | None, Option(help="A gate's name or file. By default, the last exam's gate.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="Rows in the table.")] = 30,
    published: Annotated[
        bool, Option("--published", help="Set your exams among those that ship with cogito.")
    ] = False,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Rank the designs that sat one gate, and mark the best trade-offs."""
    from cogito.cli import draw_ranking

    found = cogito.api.load_board(gate, database, published)
    hint = ["`cogito board --published` has the shipped designs."] * (not found.entries)
    emit(found, json, *draw_ranking.board(found, limit), *hint)

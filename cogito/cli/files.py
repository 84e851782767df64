"""Commands that write results to a file, read them from one, or remove old weights."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cogito
from cogito.cli import options
from cogito.cli.options import emit

REPORT = Path("report.html")


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def report(
    exam: options.ExamName = "last",
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = REPORT,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Write one exam, with its gate's board and last loop, as an HTML file that works offline."""
    from cogito.report.files import check_suffix, writing

    check_suffix(output, (".csv", ".json", ".jsonl", ".md"), "A report is one .html file.")
    html = cogito.api.html_report(shown := cogito.api.load_exam(exam, db=database), database)
    with writing(output, cogito.api.open_runs(database).path) as file:
        file.write(html)
    emit({"id": shown.id, "path": output}, json, f"Wrote {output}.")


def export(
    exams: Annotated[
        list[str] | None, Argument(metavar="[EXAM]...", help="By default, every exam.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write. By default, it is printed.")
    ] = None,
    form: Annotated[
        Format | None, Option("--format", help="By default csv for a .csv file, and else jsonl.")
    ] = None,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Write exams as JSON Lines, which `import` reads, or as CSV."""
    from cogito.report import document
    from cogito.report.files import check_suffix, is_csv, writing
    from cogito.report.spreadsheet import write_csv
    from cogito.report.units import several
    from cogito.specs.base import InputError
    from cogito.store.export import lines

    check_suffix(output, (".html", ".htm"), "Name a .jsonl or a .csv file. Spreadsheets open CSV.")
    runs = cogito.api.open_runs(database)
    chosen = [runs.exam(name) for name in exams] if exams else runs.exams()
    if not (count := len(exams or runs.summaries())):
        raise InputError(f"{runs.path}: no exams to export. Name another database with --db.")
    if json and not output:
        if form:
            raise InputError("--json and --format both ask for standard output. Add -o FILE.")
        return emit(list(lines(runs, chosen)), json)
    with writing(output, runs.path) as file:
        if form == Format.csv or (not form and is_csv(output)):
            write_csv(map(document.report, chosen), runs.variants(), file)
        else:
            for line in lines(runs, chosen):
                file.write(line.model_dump_json() + "\n")
    if output:
        emit({"exams": count, "path": output}, json, f"Wrote {several(count, 'exam')} to {output}.")


def import_(
    file: Annotated[Path, Argument(help="JSON Lines from `cogito export`.")],
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Merge exams from another database's export. Importing twice adds nothing."""
    from cogito.store.export import ImportBatch, read_lines

    done = ImportBatch(read_lines(file)).merge(cogito.api.open_runs(database, create=True))
    told = f"Exams: {done.added} added, {done.updated} updated, {done.already_there} already there."
    emit(done, json, told)


def prune(
    older_than: Annotated[
        str, Option(help="An age, such as 7d, or a date. 0d spares only unfinished exams.")
    ] = "30d",
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Remove the weights that no recent or unfinished exam has used. Every result stays."""
    from cogito.report.units import several, size
    from cogito.store import prune as pruning

    done = pruning.prune(
        cogito.api.open_runs(database), options.moment("--older-than", older_than), dry_run
    )
    verb = "Would remove" if dry_run else "Removed"
    told = f"{verb} {several(done.files, 'file')}, of {size(done.bytes)}."
    emit(done, json, f"{told} Kept {several(done.kept, 'set')} of weights, and every result.")

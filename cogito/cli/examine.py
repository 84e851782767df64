"""Commands that run students or tasks. Each imports what it needs, to keep start-up short."""

from typing import Annotated

from typer import Argument, Exit, Option

from cogito.cli import options
from cogito.exam.workers import SILENCE_SECONDS


def exam(
    design: options.Design,
    gate: options.Gate = None,
    level: Annotated[
        list[str] | None, Option(help="Only this level, and those it needs. Repeatable.")
    ] = None,
    size: Annotated[list[str] | None, Option(help="tiny, 5m, 10m, 30m or 50m. Repeatable.")] = None,
    seeds: Annotated[int | None, Option(help="How many seeds. The gate names the default.")] = None,
    first_seed: Annotated[int, Option(help="The first of the seeds.")] = 0,
    stream: Annotated[
        str, Option(help="The books to score: final, final-NAME for others, or selection.")
    ] = "final",
    arms: options.Arms = None,
    overrides: options.Overrides = None,
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    fresh: Annotated[bool, Option("--fresh", help="Reuse no stored trial.")] = False,
    finish: Annotated[
        bool, Option("--finish", help="Run every level, even once the verdict is settled.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the trials, and estimate their time and memory.")
    ] = False,
    device: options.Device = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Train a design beside three controls, and give a verdict."""
    from cogito.cli.live import progress
    from cogito.exam.hiring import hire

    # The workers load torch while this process loads everything else.
    with progress(dry_run) as (watch, echo), hire(workers, timeout, cluster, echo) as pool:
        pool.warm(len(arms) if arms else 2)
        from cogito.cli import draw_exam
        from cogito.cli.console import emit
        from cogito.exam.dispatch import run
        from cogito.exam.forecast import forecast
        from cogito.exam.request import make_request
        from cogito.exam.sitting import prepare, sit
        from cogito.report.document import report
        from cogito.store.place import find_database
        from cogito.store.runs import Runs

        request = make_request(
            design,
            gate,
            overrides=overrides or (),
            corpus=corpus or (),
            tokenizer=tokenizer,
            levels=level or (),
            sizes=size or (),
            seeds=seeds,
            first_seed=first_seed,
            fresh=fresh,
            finish=finish,
            arms=arms or (),
            stream=stream,
        )
        path = find_database(database)
        if dry_run:
            blank = prepare(request, pool, device)
            planned = run(pool, forecast(blank, Runs(path), pool.at_once(not request.small)))
            return emit(planned, json, *draw_exam.dry_run(planned))
        document = report(sit(request, path, pool, device, watch))
    emit(document, json, *draw_exam.summary(document))


def stretch(
    exam: options.ExamName,
    to: Annotated[str, Option(help="The longest book, such as 128K or 1M.")] = "128K",
    start: Annotated[
        str | None, Option("--from", help="The shortest. By default, twice the training length.")
    ] = None,
    level: Annotated[
        str | None, Option(help="Whose students to score. By default, the longest trained level.")
    ] = None,
    arms: options.Arms = None,
    books: Annotated[
        int | None,
        Option(min=2, max=2**16, help="Books at each length. By default 64, and fewer past 128K."),
    ] = None,
    device: options.Device = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Score an exam's trained students on books of doubling length."""
    from cogito.cli import draw_exam
    from cogito.cli.console import emit
    from cogito.cli.live import progress
    from cogito.exam import stretch as stretching
    from cogito.exam.hiring import hire
    from cogito.report.document import report
    from cogito.specs.base import parse_length
    from cogito.store.runs import open_runs

    longest, shortest = parse_length("--to", to), parse_length("--from", start) if start else None
    runs = open_runs(database)
    stored = runs.exam(exam)
    levels = stretching.stretched_levels(stored, level, shortest, longest, books)
    with progress() as (watch, echo), hire(workers, timeout, cluster, echo) as pool:
        whole = report(stretching.stretch(stored, levels, arms or (), runs, pool, device, watch))
    names = {level.name for level in levels}
    scored = tuple(level for level in whole.stretches if level.name in names)
    findings = tuple(finding for finding in whole.diagnosis if finding.level in names)
    shown = whole.model_copy(update={"levels": scored, "diagnosis": findings})
    limit = stored.request.gate.rules.full_attention_limit
    note = f"\nAn arm stops at the floor, and full attention past {limit:,} tokens."
    document = shown.model_dump(include={"id", "design", "gate", "levels", "diagnosis"})
    emit(
        document,
        json,
        *draw_exam.stretched(shown, scored),
        *draw_exam.probes(shown, scored),
        note,
        *draw_exam.diagnosis(shown),
    )


def check(
    design: options.Design,
    gate: options.Gate = None,
    size: Annotated[str | None, Option(help="tiny, 5m, 10m, 30m or 50m.")] = None,
    overrides: options.Overrides = None,
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    device: options.Device = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    json: options.Json = False,
) -> None:
    """Check a design's integrity, and measure its wiring, reach and cost, without training."""
    from cogito.cli import draw_check
    from cogito.cli.console import emit
    from cogito.exam.dispatch import run
    from cogito.exam.hiring import find_hardware
    from cogito.exam.inspection import inspect
    from cogito.exam.pool import Pool
    from cogito.exam.request import make_request

    request = make_request(
        design,
        gate,
        sizes=[size] if size else (),
        overrides=overrides or (),
        corpus=corpus or (),
        tokenizer=tokenizer,
    )
    with Pool(1, timeout) as pool:
        found = run(pool, inspect(request, find_hardware(pool, device, request)))
    emit(found, json, *draw_check.inspection(found))
    raise Exit(0 if found.passed else 1)


def audit(
    gate: Annotated[str, Argument(help="A shipped gate's name, or a YAML file.")] = "quick",
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    json: options.Json = False,
) -> None:
    """Run each level's oracle and shortcuts, and show its floor, without a model."""
    from cogito.cli import draw_check
    from cogito.cli.console import emit
    from cogito.tasks.audit import audit_levels
    from cogito.tasks.ingest import read_corpus
    from cogito.tasks.ladder import load_gate

    ladder = load_gate(gate, read_corpus(corpus or (), tokenizer))
    found = audit_levels(ladder, ladder.levels)
    passed = not any(audit.faults for audit in found.values())
    levels = [
        level.model_dump(include={"name", "length", "prize_bits"}) | found[level.name].model_dump()
        for level in ladder.levels
    ]
    document = {"gate": ladder.name, "fingerprint": ladder.fingerprint, "passed": passed}
    emit(document | {"levels": levels}, json, *draw_check.audits(ladder, found))
    raise Exit(0 if passed else 1)

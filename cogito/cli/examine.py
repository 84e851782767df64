"""Commands that run students or tasks. Each imports what it needs, to keep start-up short."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

import cogito
from cogito.cli import options
from cogito.cli.options import emit
from cogito.execution import Machine
from cogito.execution.executor import SILENCE_SECONDS

Levels = Annotated[
    list[str] | None, Option(help="Only this level, and those it needs. Repeatable.")
]
Sizes = Annotated[list[str] | None, Option(help="tiny, 5m, 10m, 30m or 50m. Repeatable.")]
Seeds = Annotated[
    int | None, Option(help="Fix the number of seeds. By default they are added as needed.")
]
FirstSeed = Annotated[int, Option(help="The first of the seeds.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="List the trials, and estimate their time and memory.")
]


def exam(
    design: options.Design,
    gate: options.Gate = None,
    level: Levels = None,
    size: Sizes = None,
    seeds: Seeds = None,
    first_seed: FirstSeed = 0,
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
    dry_run: DryRun = False,
    device: options.Device = None,
    precision: options.Precision = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Train a design beside three controls, and give a verdict."""
    asked: dict[str, Any] = {"levels": level, "sizes": size, "arms": arms, "options": overrides}
    asked |= {"seeds": seeds, "first_seed": first_seed, "stream": stream, "fresh": fresh}
    asked |= {"corpus": corpus, "tokenizer": tokenizer, "finish": finish, "db": database}
    machine = Machine(device, workers, cluster, timeout, precision).begun()
    found: Any = cogito.api.dry_run(design, gate, machine, **asked) if dry_run else None
    found = found or cogito.api.run_exam(design, gate, **machine._asdict(), **asked)
    from cogito.cli import draw_exam  # only now, since the workers should start first

    emit(found, json, *(draw_exam.dry_run if dry_run else draw_exam.summary)(found))


def sweep(
    design: options.Design,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=A,B,C", help="An option's values. Repeat it for a grid."),
    ] = None,
    gate: options.Gate = None,
    level: Levels = None,
    size: Sizes = None,
    seeds: Seeds = None,
    first_seed: FirstSeed = 0,
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    dry_run: DryRun = False,
    device: options.Device = None,
    precision: options.Precision = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Examine each value of an option, or each combination. The same command resumes."""
    asked: dict[str, Any] = {"levels": level, "sizes": size, "seeds": seeds}
    asked |= {"first_seed": first_seed, "corpus": corpus, "tokenizer": tokenizer}
    machine = Machine(device, workers, cluster, timeout, precision).begun()
    found: Any = cogito.api.sweep(design, settings or (), gate, machine, database, dry_run, **asked)
    from cogito.cli import draw_exam, draw_ranking

    emit(found, json, *(draw_exam.dry_run if dry_run else draw_ranking.sweep)(found))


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
    questions: Annotated[
        int | None, Option(min=1, help="Questions of each book. By default, as in training.")
    ] = None,
    device: options.Device = None,
    precision: options.Precision = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Score an exam's trained students on books of doubling length."""
    from cogito.cli import draw_exam

    machine = Machine(device, workers, cluster, timeout, precision).begun()
    shown = cogito.api.stretch_exam(
        exam, (start, to), level, arms, (books, questions), machine, database
    )
    emit(
        shown.model_dump(include={"id", "design", "gate", "levels", "diagnosis"}),
        json,
        *draw_exam.stretched(shown, shown.levels),
        *draw_exam.probes(shown, shown.levels),
        "\nAn interval is over books. One over questions speaks only for the books that were sat.",
        "An arm stops at the floor, and full attention past its gate's limit.",
        *draw_exam.diagnosis(shown),
    )


def check(
    design: options.Design,
    gate: options.Gate = None,
    size: Annotated[str | None, Option(help="tiny, 5m, 10m, 30m or 50m.")] = None,
    overrides: options.Overrides = None,
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    modules: Annotated[bool, Option("--modules", help="List each module as it ran.")] = False,
    device: options.Device = None,
    precision: options.Precision = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    json: options.Json = False,
) -> None:
    """Check a design's integrity, and measure its wiring, reach and cost, without training."""
    from cogito.cli import draw_check

    asked: dict[str, Any] = {"options": overrides, "corpus": corpus, "tokenizer": tokenizer}
    Machine().begun()
    found = cogito.api.check_design(
        design, gate, size=size, device=device, precision=precision, timeout=timeout, **asked
    )
    emit(found, json, *draw_check.inspection(found, modules))
    raise Exit(0 if found.passed else 1)


def audit(
    gate: Annotated[str, Argument(help="A shipped gate's name, or a YAML file.")] = "quick",
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    json: options.Json = False,
) -> None:
    """Run each level's oracle and shortcuts, and show its floor, without a model."""
    from cogito.cli import draw_check

    ladder, found = cogito.api.audit_gate(gate, corpus, tokenizer)
    passed = not any(audit.faults for audit in found.values())
    levels = [
        level.model_dump(include={"name", "length", "prize_bits"}) | found[level.name].model_dump()
        for level in ladder.levels
    ]
    document = {"gate": ladder.name, "fingerprint": ladder.fingerprint, "passed": passed}
    emit(document | {"levels": levels}, json, *draw_check.audits(ladder, found))
    raise Exit(0 if passed else 1)

"""Commands of the research loop."""

import signal
from pathlib import Path
from threading import Event
from typing import Annotated, Any

from typer import Argument, Option

import cogito
from cogito.cli import options
from cogito.cli.options import emit
from cogito.execution import Machine
from cogito.execution.executor import SILENCE_SECONDS

Idea = Annotated[Path | None, Option(metavar="FILE", help="Your notes, for the model or agent.")]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Run proposed Python, with your permissions. No sandbox.")
]
CodeMinutes = Annotated[float, Option(min=0.01, help="The limit on each job of proposed Python.")]


def loop(
    start: Annotated[
        str | None,
        Option("--from", help="The design to beat. By default the last loop's, else cells."),
    ] = None,
    gate: options.Gate = None,
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    hours: Annotated[float, Option(min=0.0001, max=10**5, help="Stop after this long.")] = 8,
    max_exams: Annotated[
        int | None, Option(min=1, help="Stop after this many exams. A confirmation takes two.")
    ] = None,
    max_disk: Annotated[
        float, Option(min=0.0001, max=10**9, help="Gigabytes for the database and weights.")
    ] = 20,
    proposer: Annotated[
        str, Option(help="builtin, random, llm, command, or file.py:Class.")
    ] = "builtin",
    model: Annotated[
        str | None, Option(help="For llm: PROVIDER:MODEL, or its name at --base-url.")
    ] = None,
    base_url: Annotated[str | None, Option(help="For llm: an OpenAI-compatible server.")] = None,
    command: Annotated[str | None, Option(help="For command: the agent's command line.")] = None,
    idea: Idea = None,
    max_calls: Annotated[int, Option(min=0, help="Calls to the model or agent.")] = 200,
    max_tokens: Annotated[int, Option(min=0, help="Tokens to and from the model.")] = 2_000_000,
    reply_timeout: Annotated[float, Option(min=0.1, help="Seconds to wait for a reply.")] = 600,
    allow_code: AllowCode = False,
    code_minutes: CodeMinutes = 30,
    new: Annotated[bool, Option("--new", help="Do not go on from a loop that has ended.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Forecast how many experiments the hours will buy.")
    ] = False,
    device: options.Device = None,
    precision: options.Precision = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Propose, examine and record experiments until a limit. The same command resumes."""
    from cogito.cli import draw_loop
    from cogito.config.files import read_text
    from cogito.loop.forecast import Forecast
    from cogito.loop.proposers import Settings
    from cogito.specs.loop import Limits

    def stop_on_signals(stop: Event) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())

    disk, notes = round(max_disk * 10**9), read_text(idea) if idea else None
    limits = Limits(
        hours=hours, exams=max_exams, disk_bytes=disk, calls=max_calls, tokens=max_tokens
    )
    settings = Settings(model, base_url, command, notes, allow_code, reply_timeout)
    asked: dict[str, Any] = {"code_minutes": code_minutes, "new": new, "db": database}
    asked |= {"corpus": cogito.api.corpus_hash(corpus, tokenizer), "on_start": stop_on_signals}
    machine = Machine(device, workers, cluster, timeout, precision).begun()
    found = cogito.api.run_loop(
        start, gate, limits, proposer, settings, machine, **asked, dry=dry_run
    )
    drawn = draw_loop.forecast(found) if isinstance(found, Forecast) else draw_loop.summary(found)
    emit(found, json, *drawn)


def status(database: options.Database = None, json: options.Json = False) -> None:
    """Show the last loop: what it is doing, what it has tried and learned, and what is next."""
    from cogito.cli import draw_loop

    if not (summary := cogito.api.loop_status(database)):
        return emit(None, json, "No loop has run here. `cogito loop` begins one.")
    emit(summary, json, *draw_loop.summary(summary))


def brief(
    idea: Idea = None,
    allow_code: Annotated[bool, Option("--allow-code", help="Invite Python.")] = False,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Print what a proposer is told about the last loop."""
    from cogito.config.files import read_text
    from cogito.loop.proposers import brief as briefing

    context = cogito.api.proposer_context(read_text(idea) if idea else "", allow_code, database)
    text = briefing.brief(context)
    if not json:
        return print(text, end="")
    document = context.model_dump(exclude={"gate"}, context={}) | {"gate": context.gate.name}
    more = {"plateau": context.plateau, "options": briefing.options(context), "text": text}
    emit(document | more, json)


def submit(
    design: Annotated[str, Argument(help="A design, or a YAML file of changes to a parent.")],
    hypothesis: Annotated[str | None, Option(help="Why it should help.")] = None,
    refuted_if: Annotated[str | None, Option(help="What would show that it does not.")] = None,
    parent: Annotated[int | None, Option(help="Its parent's number. By default the best.")] = None,
    overrides: options.Overrides = None,
    gate: Annotated[str | None, Option(help="Go to the last loop on this gate.")] = None,
    corpus: options.Corpus = None,
    tokenizer: options.Tokenizer = None,
    wait: Annotated[bool, Option(help="Wait for the outcome, or only queue it.")] = True,
    allow_code: AllowCode = False,
    code_minutes: CodeMinutes = 30,
    device: options.Device = None,
    precision: options.Precision = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Add an experiment to the last loop. If no loop is running, it is examined here."""
    from cogito.cli import draw_loop

    note = {"hypothesis": hypothesis, "refuted_if": refuted_if, "parent": parent}
    asked: dict[str, Any] = {"corpus": cogito.api.corpus_hash(corpus, tokenizer), "db": database}
    asked |= {"gate": gate, "wait": wait, "allow_code": allow_code, "code_minutes": code_minutes}
    tried = cogito.api.submit(
        design, note, overrides, Machine(device, workers, cluster, timeout, precision), **asked
    )
    emit(tried, json, *draw_loop.experiment(tried))

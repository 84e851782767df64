"""Commands of the research loop."""

import signal
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cogito.cli import options
from cogito.exam.workers import SILENCE_SECONDS


class ProposerName(StrEnum):
    builtin = "builtin"
    random = "random"
    llm = "llm"
    command = "command"


Idea = Annotated[Path | None, Option(metavar="FILE", help="Your notes, for the model or agent.")]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Run proposed Python, with your permissions. No sandbox.")
]
CodeMinutes = Annotated[float, Option(min=0.01, help="The limit on each job of proposed Python.")]


def _log(line: str) -> None:
    from cogito.cli.console import say

    say(f"{time.strftime('%H:%M:%S')} {line}")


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
    proposer: Annotated[ProposerName, Option(help="Who proposes.")] = ProposerName.builtin,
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
    device: options.Device = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Propose, examine and record experiments until a limit. The same command resumes."""
    from cogito.cli import draw_loop
    from cogito.cli.console import emit, say
    from cogito.exam.hiring import hire
    from cogito.loop import opening
    from cogito.loop.lab import Lab, template
    from cogito.loop.proposers import choose
    from cogito.loop.supervisor import Supervisor
    from cogito.report.morning import morning
    from cogito.specs.design import load_design
    from cogito.specs.files import read_text
    from cogito.specs.loop import Limits
    from cogito.store.journal import Journal
    from cogito.store.runs import open_runs
    from cogito.tasks.ingest import read_corpus

    journal, notes = Journal(open_runs(database)), read_text(idea) if idea else ""
    given = {"--model": model, "--base-url": base_url, "--command": command}
    given |= {"--idea": str(idea or ""), "--allow-code": "yes" * allow_code}
    chosen = choose(proposer, given, reply_timeout, journal.folder / "designs")
    limits = Limits(
        hours=hours,
        exams=max_exams,
        disk_bytes=round(max_disk * 10**9),
        calls=max_calls,
        tokens=max_tokens,
    )
    design = load_design(start) if start else None
    text = read_corpus(corpus or (), tokenizer)
    found = opening.find(journal, design, gate, new, text)
    study = found or opening.plan(design or load_design("cells"), gate, text)
    with hire(workers, timeout, cluster, say) as pool:
        blank = template(study, pool, device)
        journal = Journal(open_runs(database, create=True))
        with journal.held():
            _log(f"{'Going on with' if found else 'Beginning'} loop {study.id}.")
            lab = Lab(study, blank, journal, pool, 60 * code_minutes, _log)
            supervisor = Supervisor(lab, chosen, notes, allow_code)
            supervisor.budget(proposer, limits)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: supervisor.stop.set())
            supervisor.run()
    summary = morning(journal, lab.loop)
    emit(summary, json, *draw_loop.summary(summary))


def status(database: options.Database = None, json: options.Json = False) -> None:
    """Show the last loop: what it is doing, what it has tried and learned, and what is next."""
    from cogito.cli import draw_loop
    from cogito.cli.console import emit
    from cogito.report.morning import morning
    from cogito.store.journal import Journal
    from cogito.store.runs import open_runs

    journal = Journal(open_runs(database))
    if not (loops := journal.loops()):
        return emit(None, json, "No loop has run here. `cogito loop` begins one.")
    summary = morning(journal, loops[0])
    emit(summary, json, *draw_loop.summary(summary))


def brief(
    idea: Idea = None,
    allow_code: Annotated[bool, Option("--allow-code", help="Invite Python.")] = False,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Print what a proposer is told about the last loop."""
    from cogito.cli.console import emit
    from cogito.loop import brief as briefing
    from cogito.loop import opening
    from cogito.specs.files import read_text
    from cogito.store.journal import Journal
    from cogito.store.runs import open_runs

    notes = read_text(idea) if idea else ""
    situation = opening.situation(Journal(open_runs(database)), notes, allow_code)
    text = briefing.brief(situation)
    if not json:
        return print(text, end="")
    document = situation.model_dump(exclude={"gate"}, context={}) | {"gate": situation.gate.name}
    more = {"plateau": situation.plateau, "options": briefing.options(situation), "text": text}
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
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    timeout: options.Timeout = SILENCE_SECONDS,
    database: options.Database = None,
    json: options.Json = False,
) -> None:
    """Add an experiment to the last loop. If no loop is running, it is examined here."""
    from contextlib import suppress

    from cogito.cli import draw_loop
    from cogito.cli.console import emit, say
    from cogito.exam.dispatch import run
    from cogito.exam.hiring import hire
    from cogito.loop import submission
    from cogito.loop.lab import Lab, template, vet
    from cogito.loop.supervisor import HEARTBEAT_SECONDS, Supervisor
    from cogito.report.morning import Tried
    from cogito.store.journal import Busy, Journal
    from cogito.store.runs import open_runs
    from cogito.tasks.ingest import read_corpus

    note = {"hypothesis": hypothesis, "refuted_if": refuted_if, "parent": parent}
    document = submission.read(design, overrides or (), note)
    journal, text = Journal(open_runs(database)), read_corpus(corpus or (), tokenizer)
    study, proposal = submission.receive(journal, document, gate, text, allow_code)
    with hire(workers, timeout, cluster, say) as pool:  # what cannot be built is not stored
        if proposal is None:
            template(study, pool, device)
        else:
            run(pool, vet(study, proposal, 60 * code_minutes))
    journal = Journal(open_runs(database, create=True))
    experiment = submission.enter(journal, study, proposal)
    while wait and not experiment.done:
        with (
            suppress(Busy),
            journal.held(HEARTBEAT_SECONDS),
            hire(workers, timeout, cluster, say) as pool,
        ):
            study = next(loop for loop in journal.loops() if loop.id == study.id)
            blank = template(study, pool, device)
            Supervisor(Lab(study, blank, journal, pool, 60 * code_minutes, _log)).run()
        experiment = journal.experiments(study, after=experiment.number - 1)[0]
    tried = Tried.of(experiment, journal)
    if tried.confirmation:  # whose scores are not for a proposer
        tried = tried.model_copy(update={"confirmation": None, "detail": "", "exams": {}})
    emit(tried, json, *draw_loop.experiment(tried))

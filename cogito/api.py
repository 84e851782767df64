"""What cogito does, for a script, a notebook or the command line. Bad input raises `InputError`."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import Any

from cogito.analysis.board import Board, board
from cogito.analysis.compare import Comparison, compare
from cogito.config.load_design import load_design
from cogito.exam import runner
from cogito.exam.check import CheckReport, run_check
from cogito.exam.dry_run import DryRun, plan_dry_run
from cogito.exam.request import make_request
from cogito.exam.runner import find_hardware, prepare
from cogito.exam.stretch import stretch, stretched_levels
from cogito.exam.sweep import Sweep, combinations, plan_sweep, prepare_sweep, run_sweep
from cogito.execution import Machine
from cogito.execution.executor import SILENCE_SECONDS, to_stderr
from cogito.execution.scheduler import run
from cogito.loop import resume, submission
from cogito.loop.context import ProposerContext
from cogito.loop.forecast import Forecast, forecast
from cogito.loop.proposers import Settings, choose
from cogito.loop.state import LoopState, template, vet
from cogito.loop.supervisor import HEARTBEAT_SECONDS, Supervisor
from cogito.report.document import ExamReport, report
from cogito.report.live import progress
from cogito.report.loop_summary import LoopSummary, Tried, summarise_loop
from cogito.specs.base import InputError, parse_length, unknown
from cogito.specs.exam import PUBLISHED, VERDICTS, Exam, Request, Summary
from cogito.specs.gate import Gate
from cogito.specs.loop import Limits
from cogito.specs.results import Audit
from cogito.store.database import find_database
from cogito.store.loops import Busy, LoopStore
from cogito.store.published import published_exam, published_exams
from cogito.store.runs import Runs
from cogito.tasks.audit import audit_levels
from cogito.tasks.ingest import read_corpus
from cogito.tasks.load_gate import load_gate

File = str | Path
Options = Mapping[str, Any] | Sequence[str] | None  # by dotted name, or each as KEY=VALUE
Corpus = File | Sequence[File] | None


def run_exam(
    design: File,
    gate: File | None = None,
    *,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    timeout: float = SILENCE_SECONDS,
    precision: str | None = None,
    db: File | None = None,
    quiet: bool = False,
    **asked: Any,
) -> ExamReport:
    """Like `cogito exam`. It also takes `options`, such as `{"writer.heads": 4}`, and `levels`,
    `sizes`, `seeds`, `first_seed`, `stream`, `arms`, `corpus`, `tokenizer`, `fresh` and `finish`.
    """
    machine = Machine(device, workers, cluster, timeout, precision)
    with progress(quiet) as (watch, echo), machine.make_executor(echo) as pool:
        pool.warm(len(_several(asked.get("arms"))) or 2)

        request = _request(design, gate, **asked)
        return report(runner.run_exam(request, find_database(db), pool, machine.device, watch))


def dry_run(
    design: File, gate: File | None, machine: Machine, db: File | None, **asked: Any
) -> DryRun:
    """Like `cogito exam --dry-run`."""
    with machine.make_executor() as pool:
        blank = prepare(_request(design, gate, **asked), pool, machine.device)
        return run(pool, plan_dry_run(blank, open_runs(db), pool.at_once(not blank.request.small)))


def sweep(
    design: File,
    settings: Sequence[str],
    gate: File | None,
    machine: Machine,
    db: File | None,
    dry: bool = False,
    **asked: Any,
) -> Sweep | DryRun:
    """Like `cogito sweep`. Every exam sits every level, so that the points can be compared."""
    began = time.monotonic()
    requests = [_request(design, gate, x, finish=True, **asked) for x in combinations(settings)]
    with progress(dry) as (watch, echo), machine.make_executor(echo) as pool:
        exams = prepare_sweep(requests, pool, machine.device)
        if dry:
            return plan_sweep(exams, open_runs(db), pool)
        runs = open_runs(db, create=True)
        return run_sweep(exams, runs, pool, watch, lambda: time.monotonic() - began)


def check_design(
    design: File,
    gate: File | None = None,
    *,
    size: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    timeout: float = SILENCE_SECONDS,
    **asked: Any,
) -> CheckReport:
    """Like `cogito check`. It also takes `options`, `corpus` and `tokenizer`."""
    with Machine(device, 1, None, timeout, precision).make_executor() as pool:
        pool.warm(1)

        request = _request(design, gate, sizes=size, **asked)
        return run(pool, run_check(request, find_hardware(pool, device, request)))


def audit_gate(
    gate: File, corpus: Corpus = None, tokenizer: str | None = None
) -> tuple[Gate, dict[str, Audit]]:
    loaded = load_gate(str(gate), corpus_hash(corpus, tokenizer))
    return loaded, audit_levels(loaded, loaded.levels)


def stretch_exam(
    exam: str,
    lengths: tuple[str | None, str],
    level: str | None,
    arms: Sequence[str] | None,
    sample: tuple[int | None, int | None],  # books, and questions of each
    machine: Machine,
    db: File | None,
) -> ExamReport:
    """Like `cogito stretch`. The report's levels are the new lengths."""
    longest = parse_length("--to", lengths[1])
    shortest = parse_length("--from", lengths[0]) if lengths[0] else None
    stored = (runs := open_runs(db)).exam(exam)
    levels = stretched_levels(stored, level, shortest, longest, *sample)
    with progress() as (watch, echo), machine.make_executor(echo) as pool:
        whole = report(stretch(stored, levels, arms or (), runs, pool, machine.device, watch))
    names = {level.name for level in levels}
    scored = tuple(level for level in whole.stretches if level.name in names)
    findings = tuple(finding for finding in whole.diagnosis if finding.level in names)
    return whole.evolve(levels=scored, diagnosis=findings)


def open_runs(db: File | None = None, create: bool = False) -> Runs:
    return Runs(find_database(db), create)


def load_exam(exam: str = "last", *, db: File | None = None) -> ExamReport:
    """Like `cogito show`."""
    return report(_stored(exam, db))


def _stored(name: str, db: File | None, gate: str | None = None) -> Exam:
    return published_exam(name, gate) if name.startswith(PUBLISHED) else open_runs(db).exam(name)


def load_student(
    exam: str = "last",
    level: str | None = None,
    *,
    arm: str = "candidate",
    seed: int | None = None,
    size: str | None = None,
    db: File | None = None,
) -> Any:
    """A trained `Student`, in this process. By default the first level, seed and size."""

    found = (runs := open_runs(db)).exam(exam)
    if found.imported:
        raise InputError(
            f"exam {found.id} was imported, so its code is not run. Sit it here first."
        )
    request, first = found.request, found.request.keys[0]
    key = (size or first.size, level or first.level, first.seed if seed is None else seed, arm)
    trial = next((result.trial for result in found.results if result.key == key), None)
    if not (trial and trial.fit and trial.weights and (weights := runs.weights.get(trial.weights))):
        raise InputError(
            f"exam {found.id} has no weights for {arm} on {key[1]}, seed {key[2]}. "
            f"Check the names, or train it again: {request.command} --fresh"
        )
    trained = resolve_name("cogito.trial.labels:trained_student")  # which loads torch
    return trained(request.design_of(arm), trial, key[2], weights)


def list_exams(
    design: str | None,
    gate: str | None,
    verdict: str | None,
    since: datetime | None,
    limit: int | None,
    db: File | None,
) -> tuple[list[Summary], dict[tuple[str, str], str]]:
    """Newest first, with the longer names of designs that share one, by name and fingerprint."""
    verdict, runs = verdict and re.sub("[-_]", " ", verdict.lower()), open_runs(db)
    if verdict and verdict not in VERDICTS:
        raise InputError(f"--verdict: {unknown('verdict', verdict, VERDICTS)}")
    design, gate = design and runs.known_as("design", design), gate and runs.known_as("gate", gate)
    return runs.summaries(since, limit, design=design, gate=gate, verdict=verdict), runs.variants()


def compare_exams(names: Sequence[str], db: File | None = None) -> list[Comparison]:
    """The first against each of the others."""
    if len(names) < 2:
        raise InputError("name at least two exams to compare.")
    gate = _stored(min(names, key=lambda x: x.startswith(PUBLISHED)), db).request.gate.fingerprint
    first, *others = (_stored(name, db, gate) for name in names)
    return [compare(first, other) for other in others]


def load_board(gate: str | None = None, db: File | None = None, published: bool = False) -> Board:
    """Of the gate last sat under this name, or of the one in this file."""
    latest = (runs := open_runs(db)).summaries(limit=1, gate=gate)
    if published:
        return _published_board(runs, gate or (latest[0].gate if latest else "quick"))
    if latest:
        return _board(runs, latest[0].gate, latest[0].gate_fingerprint)
    loaded = load_gate(gate or "quick")
    return _board(runs, loaded.name, loaded.fingerprint)


def _published_board(runs: Runs, gate: str) -> Board:
    """On the latest version that was published, with the user's own exams on that."""
    exams, name = published_exams(), runs.known_as("gate", gate)
    if not (named := [exam for exam in exams if exam.request.gate.name == name]):
        gates = dict.fromkeys(exam.request.gate.name for exam in exams)
        raise InputError(f"--published: {unknown('gate', name, gates)}")
    fingerprint = named[-1].request.gate.fingerprint
    same = [exam for exam in named if exam.request.gate.fingerprint == fingerprint]
    others = sum(x.gate_fingerprint != fingerprint for x in runs.summaries(gate=name))
    return board(name, fingerprint, [*same, *runs.exams(gate_fingerprint=fingerprint)], others)


def _board(runs: Runs, name: str, fingerprint: str) -> Board:
    others = sum(x.gate_fingerprint != fingerprint for x in runs.summaries(gate=name))
    return board(name, fingerprint, runs.exams(gate_fingerprint=fingerprint), others)


def html_report(exam: ExamReport, db: File | None = None) -> str:
    """With its gate's board, and the last loop on that gate."""
    from cogito.report.page import page  # which loads matplotlib

    journal, fingerprint = _loops(db), exam.gate_fingerprint
    loops = (loop for loop in journal.loops() if loop.gate_fingerprint == fingerprint)
    summary = next((summarise_loop(journal, loop) for loop in loops), None)
    return page(exam, _board(journal.runs, exam.gate, fingerprint), summary)


def run_loop(
    start: File | None,
    gate: File | None,
    limits: Limits,
    proposer: str,
    settings: Settings,
    machine: Machine,
    *,
    corpus: str | None = None,
    code_minutes: float = 30,
    new: bool = False,
    db: File | None = None,
    on_start: Callable[[Event], None] = lambda stop: None,
    dry: bool = False,
) -> LoopSummary | Forecast:
    """Like `cogito loop`. `corpus` is a hash, and `on_start` is given the event that stops it."""
    journal, named = _loops(db), str(gate) if gate else None
    chosen = choose(proposer, settings._replace(folder=journal.folder / "designs"))
    design = load_design(str(start)) if start else None
    found = resume.find(journal, design, named, new, corpus)
    loop = found or resume.plan(design or load_design("cells"), named, corpus)
    with machine.make_executor() as pool:
        blank = template(loop, pool, machine.device)
        if dry:
            at_once = pool.at_once(not blank.request.small)
            return run(pool, forecast(loop, blank, journal, limits, at_once))
        journal = _loops(db, create=True)
        with journal.held():
            _log(f"{'Going on with' if found else 'Beginning'} loop {loop.id}.")
            state = LoopState(loop, blank, journal, pool, 60 * code_minutes, _log)
            state.take_budget(proposer, limits)
            on_start((supervisor := Supervisor(state, chosen)).stop)
            supervisor.run()
    return summarise_loop(journal, state.loop)


def submit(
    design: File,
    note: dict[str, Any],
    options: Options,
    machine: Machine,
    *,
    gate: str | None = None,
    corpus: str | None = None,
    wait: bool = True,
    allow_code: bool = False,
    code_minutes: float = 30,
    db: File | None = None,
) -> Tried:
    """Like `cogito submit`. `note` may have a `hypothesis`, `refuted_if` and a `parent`."""
    document = submission.read(str(design), _overrides(options), note)
    loop, proposal = submission.receive(_loops(db), document, gate, corpus, allow_code)
    with machine.make_executor() as pool:
        if proposal is None:  # what cannot be built is not stored
            template(loop, pool, machine.device)
        else:
            run(pool, vet(loop, proposal, 60 * code_minutes))
        experiment = submission.enter(journal := _loops(db, create=True), loop, proposal)
        while wait and not experiment.done:
            with suppress(Busy), journal.held(HEARTBEAT_SECONDS):
                loop = next(stored for stored in journal.loops() if stored.id == loop.id)
                blank = template(loop, pool, machine.device)
                Supervisor(LoopState(loop, blank, journal, pool, 60 * code_minutes, _log)).run()
            experiment = journal.experiments(loop, experiment.number - 1, 1)[0]
    hidden: dict[str, Any] = {"confirmation": None, "detail": "", "exams": {}}
    # A confirmation's scores are not for a proposer.
    return Tried.of(experiment, journal).evolve(**hidden if experiment.confirmation else {})


def loop_status(db: File | None = None) -> LoopSummary | None:
    journal = _loops(db)
    return next((summarise_loop(journal, loop) for loop in journal.loops()), None)


def proposer_context(idea: str, allow_code: bool, db: File | None = None) -> ProposerContext:
    return resume.context(_loops(db), idea, allow_code)


def _loops(db: File | None, create: bool = False) -> LoopStore:
    return LoopStore(open_runs(db, create))


def _log(line: str) -> None:
    to_stderr(f"{time.strftime('%H:%M:%S')} {line}")


def _request(design: File, gate: File | None, options: Options = None, **asked: Any) -> Request:
    asked |= {name: _several(asked.get(name)) for name in ("corpus", "levels", "sizes", "arms")}
    return make_request(
        str(design), str(gate) if gate else None, overrides=_overrides(options), **asked
    )


def corpus_hash(corpus: Corpus, tokenizer: str | None) -> str | None:
    return read_corpus(_several(corpus), tokenizer)


def _several(given: Corpus) -> list[str]:
    return list(map(str, [given] if isinstance(given, str | Path) else given or ()))


def _overrides(options: Options) -> list[str]:
    if not isinstance(options, Mapping):
        return _several(options)
    return [f"{key}={json.dumps(value)}" for key, value in options.items()]

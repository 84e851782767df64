"""Examine several values of a design's options side by side. They share their controls."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import product

from cogito.analysis.board import Entry, entries_of
from cogito.config.overrides import variant_names
from cogito.config.yaml_loader import Document
from cogito.exam.dry_run import DryRun, plan_dry_run
from cogito.exam.runner import ExamRunner, fit_arms, prepare, resumed
from cogito.execution.executor import Executor
from cogito.execution.progress import Watcher
from cogito.execution.scheduler import Activity, Scheduler, run
from cogito.specs.base import InputError, Spec
from cogito.specs.exam import Exam, Request
from cogito.specs.gate import CANDIDATE
from cogito.store.runs import Runs, new_id

MOST_EXAMS = 1000


class SweepPoint(Entry):
    """With what fitting chose, on the gate's first level."""

    width: int | None
    hidden: int | None


class Sweep(Spec):
    gate: str
    points: tuple[SweepPoint, ...]
    widths_differ: bool
    seconds: float


def combinations(settings: Sequence[str]) -> list[tuple[str, ...]]:
    """The overrides of each exam, from settings of the form KEY=A,B,C."""
    choices: dict[str, list[str]] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        values = Document.parse(f"[{text}]", f"--set {setting}").data
        if not (key and equals and values):
            raise InputError(f"--set {setting}: write it as KEY=A,B,C, such as latent=8,14.")
        if key in choices:
            raise InputError(f"--set {setting}: {key} is set twice. Give all its values at once.")
        choices[key] = [f"{key}={json.dumps(value, ensure_ascii=False)}" for value in values]
    if (count := math.prod(map(len, choices.values()))) > MOST_EXAMS:
        raise InputError(f"--set: that is {count:,} exams, and the limit is {MOST_EXAMS:,}.")
    if not choices:
        raise InputError("give the values to sweep, such as --set latent=8,14.")
    return list(product(*choices.values()))


def prepare_sweep(requests: Sequence[Request], workers: Executor, device: str | None) -> list[Exam]:
    """Every design is built, so that a value that is refused stops all before any training."""
    first, *rest = {request.design.fingerprint: request for request in requests}.values()
    if any(request.gate.fingerprint != first.gate.fingerprint for request in requests):
        raise InputError("--set: the exams of a sweep must share their gate and its controls.")
    blank = prepare(first, workers, device, alone=False)
    with closing(Scheduler(workers)) as scheduler:
        for request in rest:
            scheduler.add(fit_arms(request.evolve(arms=(CANDIDATE,))))
        while scheduler.wants:
            scheduler.tick()
    more = blank.request.command.removeprefix(first.command)
    others = (request.evolve(command=request.command + more) for request in rest)
    return [blank, *(blank.evolve(id=new_id(10), request=request) for request in others)]


def _names(exams: Sequence[Exam]) -> list[str]:
    designs = [exam.request.design for exam in exams]
    names = variant_names(designs)
    return [names[x.name, x.fingerprint].removeprefix(f"{x.name} ") for x in designs]


def plan_sweep(exams: Sequence[Exam], runs: Runs, workers: Executor) -> DryRun:
    at_once, plans, trials = workers.at_once(not exams[0].request.small), list[DryRun](), []
    for exam, name in zip(exams, _names(exams), strict=True):
        own = exam.evolve(request=exam.request.evolve(arms=(CANDIDATE,)))
        plans.append(run(workers, plan_dry_run(own if plans else exam, runs, at_once)))
        trials += [x.evolve(arm=name) if x.arm == CANDIDATE else x for x in plans[-1].trials]
    return plans[0].evolve(
        trials=tuple(trials),
        seconds=max(sum(x.seconds for x in trials) / at_once, *(x.seconds for x in plans)),
        peak_bytes=max(plan.peak_bytes for plan in plans),
    )


def run_sweep(
    exams: Sequence[Exam], runs: Runs, workers: Executor, watch: Watcher, clock: Callable[[], float]
) -> Sweep:
    """The next exam begins when a worker would otherwise be idle."""
    names, active = _names(exams), list[ExamRunner]()

    def sit(exam: Exam, name: str) -> Activity[Exam]:
        active.append(runner := ExamRunner((yield from resumed(exam, runs)), runs))
        ended = yield from runner.activity()
        active.remove(runner)
        workers.echo(f"{name}: {ended.verdict and ended.verdict.name}")
        return ended

    waiting = [sit(*pair) for pair in zip(exams, names, strict=True)]
    every = list(waiting)
    with closing(Scheduler(workers, runs)) as scheduler:
        while waiting or scheduler.wants:
            if waiting and (scheduler.spare > 0 or not scheduler.wants):
                scheduler.add(waiting.pop(0))
                continue
            scheduler.tick()
            if active:
                watch(active[0].status(scheduler))
    points = [
        _point(exam, entry.evolve(design=name))
        for exam, name in zip(map(scheduler.ended.__getitem__, every), names, strict=True)
        for entry in entries_of(exam)
    ]
    widths = {(point.size, point.width) for point in points if point.width}
    return Sweep(
        gate=exams[0].request.gate.name,
        points=tuple(points),
        widths_differ=len(widths) > len({size for size, _ in widths}),
        seconds=clock(),
    )


def _point(exam: Exam, entry: Entry) -> SweepPoint:
    first = (entry.size, exam.request.levels[0], exam.request.seeds[0], CANDIDATE)
    fit = next((result.trial.fit for result in exam.results if result.key == first), None)
    width, hidden = (fit.shape.width, fit.shape.hidden) if fit else (None, None)
    return SweepPoint(**dict(entry), width=width, hidden=hidden)

"""The command line's main jobs, for a script or a notebook. Bad input raises `InputError`."""

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from cogito.cli.live import progress
from cogito.exam.dispatch import run
from cogito.exam.hiring import find_hardware, hire
from cogito.exam.inspection import Inspection, inspect
from cogito.exam.pool import Pool
from cogito.exam.request import make_request
from cogito.exam.sitting import sit
from cogito.exam.workers import SILENCE_SECONDS
from cogito.report.document import ExamReport, report
from cogito.specs.base import InputError
from cogito.specs.exam import Seat
from cogito.specs.gate import CANDIDATE, FINAL
from cogito.store.place import find_database
from cogito.store.runs import open_runs


def run_exam(
    design: str | Path,
    gate: str | Path | None = None,
    *,
    levels: Sequence[str] = (),
    sizes: Sequence[str] = (),
    seeds: int | None = None,
    first_seed: int = 0,
    stream: str = FINAL,
    arms: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    corpus: str | Path | Sequence[str | Path] = (),
    tokenizer: str | None = None,
    fresh: bool = False,
    finish: bool = False,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    timeout: float = SILENCE_SECONDS,
    db: str | Path | None = None,
    quiet: bool = False,
) -> ExamReport:
    """Like `cogito exam`. `options` are `--set` pairs, such as `{"writer.heads": 4}`."""
    request = make_request(
        str(design),
        str(gate) if gate else None,
        overrides=_overrides(options),
        corpus=_several(corpus),
        tokenizer=tokenizer,
        levels=_several(levels),
        sizes=_several(sizes),
        seeds=seeds,
        first_seed=first_seed,
        fresh=fresh,
        finish=finish,
        arms=_several(arms),
        stream=stream,
    )
    with progress(quiet) as (watch, echo), hire(workers, timeout, cluster, echo) as pool:
        return report(sit(request, find_database(db), pool, device, watch))


def check_design(
    design: str | Path,
    gate: str | Path | None = None,
    *,
    size: str | None = None,
    options: Mapping[str, Any] | None = None,
    corpus: str | Path | Sequence[str | Path] = (),
    tokenizer: str | None = None,
    device: str | None = None,
) -> Inspection:
    """Like `cogito check`."""
    request = make_request(
        str(design),
        str(gate) if gate else None,
        sizes=[size] if size else (),
        overrides=_overrides(options),
        corpus=_several(corpus),
        tokenizer=tokenizer,
    )
    with Pool(1) as pool:
        return run(pool, inspect(request, find_hardware(pool, device, request)))


def load_exam(exam: str = "last", *, db: str | Path | None = None) -> ExamReport:
    """Like `cogito show`."""
    return report(open_runs(db).exam(exam))


def load_student(
    exam: str = "last",
    level: str | None = None,
    *,
    arm: str = CANDIDATE,
    seed: int | None = None,
    size: str | None = None,
    db: str | Path | None = None,
) -> Any:
    """A trained `Student`, in this process. By default the first level, seed and size."""
    runs = open_runs(db)
    found = runs.exam(exam)
    if found.imported:
        raise InputError(
            f"exam {found.id} was imported, so its code is not run. Sit it here first."
        )
    request = found.request
    first = request.seats[0]
    seat = Seat(size or first.size, level or first.level, first.seed if seed is None else seed, arm)
    trial = next((result.trial for result in found.results if result.seat == seat), None)
    if not (trial and trial.fit and trial.weights and (weights := runs.weights.get(trial.weights))):
        raise InputError(
            f"exam {found.id} has no weights for {arm} on {seat.level}, seed {seat.seed}. "
            f"Check the names, or train it again: {request.command} --fresh"
        )
    build = import_module("cogito.trial.build").build  # which loads torch
    return build(request.design_of(arm), trial.fit.shape, seat.seed, weights).eval()


def _several(given: str | Path | Sequence[str | Path]) -> list[str]:
    return list(map(str, [given] if isinstance(given, str | Path) else given))


def _overrides(options: Mapping[str, Any] | None) -> list[str]:
    return [f"{key}={json.dumps(value)}" for key, value in (options or {}).items()]

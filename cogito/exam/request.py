"""Turn what the user asked for into a checked request. Nothing is trained or written here."""

import shlex
from collections.abc import Sequence

from cogito.exam.pool import Pool
from cogito.specs.base import InputError
from cogito.specs.catalog import anchored
from cogito.specs.code import blame
from cogito.specs.design import load_design
from cogito.specs.document import unknown
from cogito.specs.exam import Request
from cogito.specs.gate import ARMS, MAX_SEEDS, Gate, Level
from cogito.specs.jobs import SurveyJob
from cogito.specs.results import Audit, Hardware
from cogito.tasks.audit import audit
from cogito.tasks.ladder import load_gate

MAX_SEED = 2**31


def make_request(
    design: str,
    gate: str | None = None,
    levels: Sequence[str] = (),
    sizes: Sequence[str] = (),
    seeds: int | None = None,
    first_seed: int = 0,
    overrides: Sequence[str] = (),
    fresh: bool = False,
    finish: bool = False,
    arms: Sequence[str] = (),
) -> Request:
    candidate = load_design(design, overrides)
    ladder = load_gate(gate or candidate.gate)
    seeds = ladder.seeds if seeds is None else seeds
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds {seeds}: give a number of seeds from 1 to {MAX_SEEDS}.")
    if not 0 <= first_seed <= MAX_SEED:
        raise InputError(f"--first-seed {first_seed}: give a number from 0 to {MAX_SEED}.")
    chosen = {ladder.size(name) for name in sizes} or ladder.sizes or [ladder.size("tiny")]
    words = ["cogito", "exam", anchored("design", design)]
    words += ["--gate", anchored("gate", gate)] if gate else []
    repeated = {"--level": levels, "--size": sizes, "--arm": arms, "--set": overrides}
    for option, values in repeated.items():
        words += [word for value in values for word in (option, value)]
    words += ["--seeds", str(seeds)] * (seeds != ladder.seeds)
    words += ["--first-seed", str(first_seed)] * (first_seed != 0)
    words += ["--fresh"] * fresh + ["--finish"] * finish
    return Request(
        command=shlex.join(words),
        design=candidate,
        gate=ladder,
        sizes=tuple(sorted(chosen, key=lambda size: (size.parameters, size.name))),
        seeds=tuple(range(first_seed, first_seed + seeds)),
        levels=_with_parents(ladder, levels),
        arms=chosen_arms(arms),
        fresh=fresh,
        finish=finish,
    )


def chosen_arms(names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if name not in ARMS:
            raise InputError(f"--arm: {unknown('arm', name, ARMS)}")
    return tuple(arm for arm in ARMS if arm in names or not names)


def _with_parents(gate: Gate, names: Sequence[str]) -> tuple[str, ...]:
    wanted = {gate.level(name).name for name in names}
    for level in reversed(gate.levels):
        if level.needs and level.name in wanted:
            wanted.add(level.needs)
    return tuple(level.name for level in gate.levels if level.name in wanted or not names)


def audit_levels(gate: Gate, levels: Sequence[Level]) -> dict[str, Audit]:
    audits = {}
    for level in levels:
        try:
            audits[level.name] = audit(level, gate.rules)
        except Exception as error:
            problem = error if isinstance(error, InputError) else blame(error)
            raise InputError(f"gate {gate.name}, level {level.name}: {problem}") from None
    return audits


def find_hardware(pool: Pool, device: str | None) -> Hardware:
    [hardware] = pool.require([SurveyJob(device=device)])
    pool.use(hardware.devices)
    return hardware

"""Turn what the user asked for into a checked request. Nothing is trained or written here."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogito.config import hub
from cogito.config.catalog import anchored
from cogito.config.load_design import load_design
from cogito.specs.base import InputError, unknown
from cogito.specs.design import Design
from cogito.specs.exam import Request
from cogito.specs.gate import FINAL, MAX_SEEDS, SELECTION, Gate
from cogito.tasks.ingest import is_hash, read_corpus
from cogito.tasks.load_gate import load_gate

MAX_SEED = 2**31
MOST_SEEDS = 3  # to which seeds are added: two must agree, and a third breaks a tie


def make_request(
    design: str,
    gate: str | None = None,
    *,
    overrides: Sequence[str] = (),
    corpus: Sequence[str | Path] = (),
    tokenizer: str | None = None,
    **asked: Any,  # the options of `request_for`
) -> Request:
    candidate = load_design(design, overrides)
    words = [anchored("design", design), *(["--gate", anchored("gate", gate)] if gate else [])]
    words += [word for override in overrides for word in ("--set", override)]
    for path in corpus:
        words += ["--corpus", str(path if is_hash(path) else Path(path).absolute())]
    words += ["--tokenizer", hub.anchored(tokenizer)] if tokenizer else []
    ladder = load_gate(gate or candidate.gate, read_corpus(corpus, tokenizer))
    return request_for(candidate, ladder, words, **asked)


def request_for(
    design: Design,
    gate: Gate,
    naming: Sequence[str],  # the words of a command that name this design and this gate
    *,
    levels: Sequence[str] = (),
    sizes: Sequence[str] = (),
    seeds: int | None = None,
    first_seed: int = 0,
    fresh: bool = False,
    finish: bool = False,
    arms: Sequence[str] = (),
    stream: str = FINAL,
) -> Request:
    fixed, seeds = seeds is not None, gate.seeds if seeds is None else seeds
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds {seeds}: give a number of seeds from 1 to {MAX_SEEDS}.")
    if not 0 <= first_seed <= MAX_SEED:
        raise InputError(f"--first-seed {first_seed}: give a number from 0 to {MAX_SEED}.")
    if not re.fullmatch(rf"{SELECTION}|{FINAL}(-\w{{1,40}})?", stream):
        raise InputError(f"--stream {stream}: give {SELECTION}, {FINAL} or {FINAL}-NAME.")
    if any(x.task.options.get("corpus", "") is None for x in gate.levels):
        raise InputError(f"{gate.name} is set in your own text. Name that with --corpus PATH.")
    if design.backbone and sizes:
        raise InputError("--size: a pretrained backbone has its own size. Remove it.")
    design, gate = sharing_backbone(design, gate)
    chosen = {gate.size(name) for name in sizes} or gate.sizes or [gate.size("tiny")]
    words = ["cogito", "exam", *naming]
    for option, values in {"--level": levels, "--size": sizes, "--arm": arms}.items():
        words += [word for value in values for word in (option, value)]
    words += ["--seeds", str(seeds)] * fixed
    words += ["--first-seed", str(first_seed)] * (first_seed != 0)
    words += ["--stream", stream] * (stream != FINAL)
    words += ["--fresh"] * fresh + ["--finish"] * finish
    return Request(
        command=shlex.join(words),
        design=design,
        gate=gate,
        sizes=tuple(sorted(chosen, key=lambda size: (size.parameters, size.name))),
        seeds=tuple(range(first_seed, first_seed + seeds)),
        spare_seeds=() if fixed else tuple(range(first_seed + seeds, first_seed + MOST_SEEDS)),
        levels=_with_parents(gate, levels),
        arms=chosen_arms(gate, arms),
        stream=stream,
        fresh=fresh,
        finish=finish,
    )


def chosen_arms(gate: Gate, names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if name not in gate.arms:
            raise InputError(f"--arm: {unknown('arm', name, gate.arms)}")
    return tuple(arm for arm in gate.arms if arm in names or not names)


def _with_parents(gate: Gate, names: Sequence[str]) -> tuple[str, ...]:
    wanted = {level.name for name in names for level in gate.lineage(gate.level(name))}
    return tuple(level.name for level in gate.levels if level.name in wanted or not names)


def sharing_backbone(design: Design, gate: Gate) -> tuple[Design, Gate]:
    """Its files are fetched now, and pinned, so that no fingerprint outlives a change in them."""
    if not design.backbone:
        for arm, control in gate.controls.items():
            if control.backbone:
                raise InputError(
                    f"the control {arm} of {gate.name} is pretrained, and {design.name} is not. "
                    "Name the backbone in the candidate, and the controls will share it."
                )
        return design, gate
    for arm, control in gate.controls.items():
        if not control.takes_backbone:
            raise InputError(
                f"{design.name} is pretrained, and the control {arm} of {gate.name} cannot share "
                "its backbone. Use a gate whose controls are reasoners, such as ledger-short."
            )
    shared = {key: design.options[key] for key in ("backbone", "rank")}
    shared["revision"] = hub.pin(design.backbone, design.options["revision"])

    def on_it(arm: Design) -> Design:
        return arm.evolve(options=arm.options | shared)

    controls = {arm: on_it(control) for arm, control in gate.controls.items()}
    return on_it(design), gate.evolve(controls=controls)

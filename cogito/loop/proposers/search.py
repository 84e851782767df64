"""Proposers that need no key and no network: `builtin`, and its baseline `random`."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

from cogito.analysis.remedies import remedies
from cogito.config.overrides import Changes, family, flat, search_space, vary
from cogito.config.registry import Search
from cogito.loop.context import ExperimentView, ProposerContext
from cogito.loop.proposers import Proposer
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.loop import Proposal

DRAWS = 200
# Draws that follow the model of past results. If they give nothing new, the rest are random.
GUIDED_DRAWS = 10
RANDOM_START = 4


class Builtin(Proposer):
    """Acts on the diagnoses, and otherwise searches."""

    def propose(self, context: ProposerContext) -> Proposal | None:
        for seen in _worth_mending(context):
            assert seen.provisional
            for design, _, hypothesis, refuted_if in remedies(seen.design, seen.provisional):
                if not context.twin(design):
                    notes = {"hypothesis": hypothesis, "refuted_if": refuted_if}
                    return Proposal(design=design, parent=seen.number, **notes, proposer="builtin")
        return _search(context, "builtin")


class AtRandom(Proposer):
    def propose(self, context: ProposerContext) -> Proposal | None:
        return _search(context, "random")


def fall_back(context: ProposerContext, reason: str) -> Proposal | None:
    """What `builtin` proposes in place of a proposer that failed."""
    reason = " ".join("".join(x if x.isprintable() else " " for x in reason).split())
    proposal = Builtin().propose(context)
    return proposal and proposal.evolve(fallback=reason)


def _merit(seen: ExperimentView) -> float:
    """Progress up the ladder. Past `scale up`, a lower cost adds to it."""
    if not seen.provisional or seen.provisional.verdict == "invalid":
        return 0
    if seen.provisional.verdict != "scale up" or not seen.cost:
        return seen.provisional.progress
    cost = math.log2(4 + seen.cost.notebook_bytes * seen.cost.read_operations)
    return seen.provisional.progress + 32 / cost


def _worth_mending(context: ProposerContext) -> Iterator[ExperimentView]:
    """A challenger, the best, any that seemed to get further but lost, and the frontier."""
    best = context.best
    ahead = sorted((seen for seen in context.history if _merit(seen) > _merit(best)), key=_merit)
    waiting = [seen for seen in ahead if not seen.outcome]
    lost = [seen for seen in ahead if seen.outcome in ("no better", "unconfirmed")]
    frontier = sorted(context.frontier, key=_merit, reverse=True)
    yield from (x for x in (*waiting[-1:], best, *lost[-1:], *frontier) if x.provisional)


def _search(context: ProposerContext, proposer: str) -> Proposal | None:
    """Change one or two of a parent's options. On a plateau, every other try changes them all.

    Half of the parents are the best, and half are drawn from the frontier.
    """
    turn, frontier = context.history[-1].number, context.frontier
    random = Random(turn)
    for draw in range(DRAWS):
        parent = random.choice(frontier) if frontier and random.random() < 0.5 else context.best
        space = search_space(parent.design)
        leap = (context.plateau and turn % 2 == 0) or draw >= DRAWS // 2
        guided = proposer == "builtin" and not leap and draw < GUIDED_DRAWS
        history = [x for x in context.history if x.outcome] if guided else []
        point = _ask(space, parent.design, history, random.getrandbits(32))
        try:
            design = _towards(parent.design, point, None if leap else random)
        except InputError:
            continue
        if not context.twin(design):
            why = "Small changes have stopped helping, so a leap" if leap else "A step"
            source = "that past results favour" if guided else "at random"
            return Proposal(
                design=design,
                parent=parent.number,
                hypothesis=f"{why} {source} beats its parent.",
                refuted_if=f"It is no more accurate or cheap than experiment {parent.number}.",
                proposer=proposer,
            )
    return None


def _ask(space: Search, design: Design, history: list[ExperimentView], seed: int) -> Changes:
    """One point, from a study that is rebuilt from the stored results. With none it is random."""
    import optuna  # which is slow to load

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_START)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    choice = optuna.distributions.CategoricalDistribution
    choices: dict[str, Any] = {key: choice(range(len(values))) for key, values in space.items()}
    for seen in (seen for seen in history if family(seen.design) == family(design)):
        options = flat(seen.design).items()
        known = {k: space[k].index(v) for k, v in options if v in space.get(k, ())}
        used = {key: choices[key] for key in known}
        study.add_trial(
            optuna.trial.create_trial(params=known, distributions=used, value=_merit(seen))
        )
    return {key: space[key][index] for key, index in study.ask(choices).params.items()}


def _towards(design: Design, point: Changes, few: Random | None) -> Design:
    def usable(design: Design) -> Changes:
        """A shipped student has only the options of its parts' kinds."""
        now, open_ended = flat(design), design.shipped_student is None
        return {k: v for k, v in point.items() if (now[k] != v if k in now else open_ended)}

    changes = usable(design)
    if few:
        keys = few.sample(sorted(changes), min(len(changes), few.choice((1, 1, 2))))
        changes = {key: changes[key] for key in keys}
    varied = vary(design, {key: value for key, value in changes.items() if key.endswith(".kind")})
    return vary(varied, {k: v for k, v in usable(varied).items() if not few or k in changes})

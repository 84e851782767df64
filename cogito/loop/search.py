"""Proposers that need no key and no network: `builtin`, and its baseline `random`."""

import math
from collections.abc import Iterator
from random import Random

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution

from cogito.exam.remedies import remedies
from cogito.loop.situation import Seen, Situation
from cogito.specs.base import InputError
from cogito.specs.design import Design, Search
from cogito.specs.loop import Proposal
from cogito.specs.variation import Changes, family, flat, search_space, vary

DRAWS = 200
# Draws that follow the model of past results. If they give nothing new, the rest are random.
GUIDED_DRAWS = 10
RANDOM_START = 4


def builtin(situation: Situation) -> Proposal | None:
    """Act on the diagnoses, and otherwise search. None if there is nothing left to try."""
    for seen in _worth_mending(situation):
        assert seen.provisional
        for remedy in remedies(seen.design, seen.provisional):
            if not situation.twin(remedy.design):
                return Proposal(
                    design=remedy.design,
                    parent=seen.number,
                    hypothesis=remedy.hypothesis,
                    refuted_if=remedy.refuted_if,
                    proposer="builtin",
                )
    return _search(situation, "builtin")


def at_random(situation: Situation) -> Proposal | None:
    return _search(situation, "random")


def _merit(seen: Seen) -> float:
    """Progress up the ladder. Past `scale up`, a lower cost adds to it."""
    if not seen.provisional or seen.provisional.verdict == "invalid":
        return 0
    if seen.provisional.verdict != "scale up" or not seen.cost:
        return seen.provisional.progress
    cost = math.log2(4 + seen.cost.notebook_bytes * seen.cost.read_operations)
    return seen.provisional.progress + 32 / cost


def _worth_mending(situation: Situation) -> Iterator[Seen]:
    """The best, and then any that seemed to get further but has not replaced it."""
    best = situation.best
    ahead = [seen for seen in situation.history if _merit(seen) > _merit(best)]
    ahead = [seen for seen in ahead if seen.outcome in ("no better", "unconfirmed")]
    yield from (seen for seen in (best, *sorted(ahead, key=_merit)[-1:]) if seen.provisional)


def _search(situation: Situation, proposer: str) -> Proposal | None:
    """Change one or two of the best's options. On a plateau, every other try changes them all."""
    best, turn = situation.best, len(situation.history)
    space, random = search_space(best.design), Random(turn)
    for draw in range(DRAWS):
        leap = (situation.plateau and turn % 2 == 0) or draw >= DRAWS // 2
        guided = proposer == "builtin" and not leap and draw < GUIDED_DRAWS
        history = [x for x in situation.history if x.outcome] if guided else []
        point = _ask(space, best.design, history, random.getrandbits(32))
        try:
            design = _towards(best.design, point, None if leap else random)
        except InputError:
            continue
        if not situation.twin(design):
            why = "Small changes have stopped helping, so a leap" if leap else "A step"
            source = "that past results favour" if guided else "at random"
            return Proposal(
                design=design,
                parent=best.number,
                hypothesis=f"{why} {source} beats the best.",
                refuted_if=f"It is no more accurate or cheap than experiment {best.number}.",
                proposer=proposer,
            )
    return None


def _ask(space: Search, design: Design, history: list[Seen], seed: int) -> Changes:
    """One point, from a study that is rebuilt from the stored results. With none it is random."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_START)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    choices: dict[str, BaseDistribution] = {
        key: CategoricalDistribution(range(len(values))) for key, values in space.items()
    }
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

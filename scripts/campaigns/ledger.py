"""The campaign behind docs/results/ledger.md."""

from collections.abc import Iterator

import numpy as np

from campaigns.runner import Document, cogito, exam, points, side_by_side, table
from cogito.execution.local import cores

BOTH = "candidate no-ledger"
DEPTHS = (2, 6, 12)
GRID = [f"{kind}-{depth}" for kind in ("depth", "spaced") for depth in DEPTHS]
ARITHMETIC = " ".join([*GRID, "longer"])
ABLATIONS = {
    "no affinity bias": "memory.affinity=false",
    "no fidelity loss": "fidelity=0",
    "always write": "memory.gate=false",
    "8 slots": "memory.slots=8",
    "64 slots": "memory.slots=64",
}
# With the further levels on which the article compares each.
BASELINES = {"scratchpad": "revised-20", "memory-tokens": "", "self-retrieval": ""}
ARMS = {"no-ledger": "no-ledger", "full-attention": "chain-of-thought"}

Runs = dict[tuple[str, int], dict[str, Document]]  # by student and seed, then by level


def scores(runs: Runs, levels: list[str]) -> Iterator[list[object]]:
    for (name, seed), own in runs.items():
        steps = sum(attempt["steps"] for attempt in own["arithmetic"]["tries"])
        yield [name, seed, steps, *(points(own.get(x, {}).get("accuracy")) for x in levels)]
        if own["arithmetic"]["ablated"]:
            zeroed = ((own.get(x, {}).get("ablated") or {}).get("accuracy") for x in levels)
            yield [f"{name}, zeroed", seed, "", *map(points, zeroed)]


def correlations(own: dict[str, Document]) -> list[str]:
    """Over the grid of levels, in which depth and length vary independently."""
    accuracy = [own[level]["accuracy"] for level in GRID]
    factors = (DEPTHS * 2, np.repeat([0, 1], len(DEPTHS)))
    return [f"{np.corrcoef(x, accuracy)[0, 1]:.2f}" if np.ptp(accuracy) else "-" for x in factors]


def probes(runs: Runs) -> Iterator[list[object]]:
    for (name, seed), own in runs.items():
        found = own["arithmetic"]["probes"] | {"r over the grid": " and ".join(correlations(own))}
        for probe, value in found.items():
            parts = value.items() if isinstance(value, dict) else [("", value)]
            shown = (f"{k} {x if isinstance(x, str) else round(x, 2)}".strip() for k, x in parts)
            yield [name, seed, probe, ", ".join(shown)]


def main() -> None:
    whole = cogito(exam("ledger", arms=""), cores())
    studies = [("ledger", exam("ledger", ARITHMETIC, BOTH, f"--first-seed {n}")) for n in (1, 2)]
    studies += [(name, exam(name, f"{ARITHMETIC} {more}")) for name, more in BASELINES.items()]
    studies += [(k, exam("ledger", ARITHMETIC, more=f"--set {v}")) for k, v in ABLATIONS.items()]
    names, commands = zip(*studies, strict=True)
    runs: Runs = {}
    for name, found in zip(
        ("ledger", *names), [whole, *side_by_side(cogito, commands)], strict=True
    ):
        for level in found["levels"]:
            for arm, student in (ARMS | {"candidate": name}).items():
                for seed in level["arms"][arm]["seeds"]:
                    runs.setdefault((student, seed["seed"]), {})[level["name"]] = seed
    levels = [level["name"] for level in whole["levels"]]
    table(["student", "seed", "steps", *levels], scores(runs, levels))
    table(["student", "seed", "probe", "value"], probes(runs))
    print(f"\n{whole['verdict']}: {' '.join(whole['reasons'])}")

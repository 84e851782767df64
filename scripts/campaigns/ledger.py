"""The campaign behind docs/results/ledger.md."""

from collections.abc import Iterator

from campaigns.runner import Document, cogito, exam, points, side_by_side, table
from cogito.execution.local import cores

DEPTHS = "depth-2 depth-4 depth-6 depth-12"
BASELINES = ("scratchpad", "memory-tokens", "self-retrieval")
VARIANTS = {
    "with feedback": "memory.feedback=true",
    "a third of the step": "step_scale=0.33",
    "no affinity bias": "memory.affinity=false",
    "no fidelity loss": "fidelity=0",
    "always write": "memory.gate=false",
    "8 slots": "memory.slots=8",
    "64 slots": "memory.slots=64",
    "slots on demand": "memory.slots=null",
    "its own labels": "labels=own",
}
ARMS = {"no-ledger": "no-ledger", "full-attention": "chain-of-thought"}

Runs = dict[tuple[str, int], dict[str, Document]]  # by student and seed, then by level


def scores(runs: Runs, levels: list[str]) -> Iterator[list[object]]:
    for (name, seed), own in runs.items():
        yield [name, seed, *(points(own.get(x, {}).get("accuracy")) for x in levels)]
        if own["arithmetic"]["ablated"]:
            zeroed = ((own.get(x, {}).get("ablated") or {}).get("accuracy") for x in levels)
            yield [f"{name}, zeroed", seed, *map(points, zeroed)]


def probes(runs: Runs) -> Iterator[list[object]]:
    for (name, seed), own in runs.items():
        for probe, value in (own["arithmetic"]["probes"] or {}).items():
            parts = value.items() if isinstance(value, dict) else [("", value)]
            shown = (f"{k} {x if isinstance(x, str) else round(x, 2)}".strip() for k, x in parts)
            yield [name, seed, probe, ", ".join(shown)]


def report(whole: str, studies: list[tuple[str, str]]) -> None:
    """One exam with all its controls, and then named studies side by side."""
    first = cogito(whole, cores())
    names, commands = zip(*studies, strict=True)
    runs: Runs = {}
    for name, found in zip(
        ("ledger", *names), [first, *side_by_side(cogito, commands)], strict=True
    ):
        for level in found["levels"]:
            for arm, student in (ARMS | {"candidate": name}).items():
                for seed in level["arms"][arm]["seeds"]:
                    runs.setdefault((student, seed["seed"]), {})[level["name"]] = seed
    levels = [level["name"] for level in first["levels"]]
    table(["student", "seed", *levels], scores(runs, levels))
    table(["student", "seed", "probe", "value"], probes(runs))
    print(f"\n{first['verdict']}: {' '.join(first['reasons'])}")


def main() -> None:
    def once(design: str, more: str = "", arms: str = "candidate") -> str:
        return exam(design, DEPTHS, arms, f"--seeds 1 {more}")

    studies = [
        ("ledger", once("ledger", f"--first-seed {n}", "candidate no-ledger")) for n in (1, 2)
    ]
    studies += [(name, once(name)) for name in BASELINES]
    studies += [(name, once("ledger", f"--set {change}")) for name, change in VARIANTS.items()]
    report(exam("ledger", arms=""), studies)


def written() -> None:
    gate = "--gate ledger-written --seeds 1"
    scratchpad = exam("scratchpad", "revised-20", more=gate)
    report(exam("ledger", arms="", more=gate), [("scratchpad", scratchpad)])

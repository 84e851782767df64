"""A loop's summary: what was tried, what was learned, and what is next."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from cogito.analysis.archive import Archive
from cogito.analysis.remedies import remedies
from cogito.config.overrides import described
from cogito.report import units
from cogito.specs.base import Spec
from cogito.specs.loop import (
    FAILURES,
    Confirmation,
    Experiment,
    Limits,
    Loop,
    Provisional,
    Spent,
    best_of,
)
from cogito.specs.results import LEAST_LEAD, Cost
from cogito.store.loops import LoopStore

LESSONS, IDEAS = 10, 3
FRONTIER_HEADINGS = ("#", "change", "bits", "progress", "notebook", "read")


class Tried(Spec):
    number: int
    parent: int | None
    name: str
    file: str
    proposer: str
    fallback: str
    change: dict[str, Any]
    diff: str
    repairs: int | None
    hypothesis: str
    refuted_if: str
    outcome: str | None  # None until it is decided
    detail: str
    provisional: Provisional | None
    confirmation: Confirmation | None
    cost: Cost | None
    larger: dict[str, str]
    exams: dict[str, str]

    @classmethod
    def of(cls, experiment: Experiment, journal: LoopStore) -> "Tried":
        shared = {name: value for name, value in experiment if name in cls.model_fields}
        shared["cost"] = experiment.scored_cost or experiment.cost
        return cls(**shared, name=experiment.design.name, file=str(journal.design_file(experiment)))

    @property
    def label(self) -> str:
        return described(self.change) or self.name

    @property
    def standing(self) -> str:
        """Its verdict, and how sure that is."""
        if self.confirmation and self.confirmation.verdict:
            return f"{self.confirmation.verdict} (confirmed)"
        return f"{self.provisional.verdict} (provisional)" if self.provisional else "no verdict"


class LoopSummary(Spec):
    id: str
    created: datetime
    updated: datetime
    start: str
    gate: str
    gate_fingerprint: str
    proposer: str
    state: str  # running, stopped or ended
    reason: str
    doing: tuple[str, ...]
    limits: Limits
    spent: Spent
    best: Tried | None
    experiments: tuple[Tried, ...]
    frontier: tuple[int, ...]  # the experiments that no other beats in every way
    frontier_moves: tuple[str, ...]
    learned: tuple[str, ...]
    next: tuple[str, ...]

    @property
    def frontier_rows(self) -> list[tuple[str, ...]]:
        """Under `FRONTIER_HEADINGS`, from the smallest notebook."""
        members = (self.experiments[number - 1] for number in self.frontier)
        found = [(x, x.provisional, x.cost) for x in members if x.provisional and x.cost]
        return [
            (
                *(str(x.number), x.label, units.kept(seen.capacity), units.percent(seen.progress)),
                *(units.size(cost.notebook_bytes), units.count(cost.read_operations)),
            )
            for x, seen, cost in sorted(found, key=lambda row: row[2].notebook_bytes)
        ]


def summarise_loop(journal: LoopStore, loop: Loop) -> LoopSummary:
    experiments, latest = journal.experiments(loop), journal.loops()[0].id == loop.id
    fields = loop.model_dump(include=LoopSummary.model_fields.keys() - {"start", "gate"})
    if latest and journal.busy and (loop.state == "running" or loop.doing):
        fields |= {"state": "running", "reason": ""}
    elif loop.state == "running":
        fields |= {"state": "stopped", "reason": "it was killed", "doing": ()}
    tried = tuple(Tried.of(experiment, journal) for experiment in experiments)
    archive = Archive(tried)
    return LoopSummary(
        **fields,
        start=loop.start.name,
        gate=loop.gate_name,
        gate_fingerprint=loop.gate_fingerprint,
        best=Tried.of(best_of(experiments), journal) if experiments else None,
        experiments=tried,
        frontier=tuple(archive.members),
        frontier_moves=tuple(
            f"{joined} joined" + f", and displaced {', '.join(map(str, out))}" * bool(out)
            for joined, out in archive.moves
        ),
        learned=tuple(_learned(experiments)),
        next=tuple(_next(loop, experiments, journal)) if experiments else (),
    )


def _learned(experiments: list[Experiment]) -> Iterator[str]:
    """What was confirmed, then the largest provisional effects, then the failures."""
    effects = []
    for x in experiments:
        change = f"{described(x.change)} ({x.parent} to {x.number})"
        lead = x.provisional.against_parent if x.provisional else None
        if x.outcome in ("new best", "unconfirmed"):
            yield f"{change} {'is confirmed' if x.reign else 'was not confirmed'}. {x.detail}"
        elif lead and x.outcome == "no better" and abs(lead.mean) > max(lead.margin, LEAST_LEAD):
            verb = "helps" if lead.mean > 0 else "hurts"
            effects.append((-abs(lead.mean), f"{change} {verb}, provisionally: {lead}."))
        for size, verdict in x.larger.items():
            yield f"Experiment {x.number} at {size}: {verdict}."
    yield from (text for _, text in sorted(effects)[:LESSONS])
    for failure in FAILURES:
        if numbers := [str(x.number) for x in experiments if x.outcome == failure]:
            yield f"{failure.capitalize()}: {', '.join(numbers)}."


def _next(loop: Loop, experiments: list[Experiment], journal: LoopStore) -> Iterator[str]:
    best, tried = best_of(experiments), {x.design.fingerprint for x in experiments}
    for x in experiments:
        if not x.outcome:
            verb = "Confirm" if x.confirmation else "Finish"
            yield f"{verb} experiment {x.number}: {described(x.change) or x.design.name}."
    if not (seen := best.provisional):
        return
    ideas = [idea for idea in remedies(best.design, seen) if idea.design.fingerprint not in tried]
    yield from (f"Try {described(idea.changes)}. {idea.hypothesis}" for idea in ideas[:IDEAS])
    if seen.failed:
        yield f"Find what passes {seen.failed}, the first level that the best fails."
    words = shlex.join([str(journal.design_file(best)), *loop.corpus_words])
    for size in (size for size, verdict in best.larger.items() if verdict.startswith("not run")):
        yield f"Examine the best at {size}: cogito exam {words} --size {size}"
    if best.parent:
        yield f"Examine the best on the usual seed and books: cogito exam {words}"

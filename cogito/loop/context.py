"""All that a proposer is shown. It holds no final score, and no seed or stream that confirms."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from pydantic import Field

from cogito.analysis.archive import Archive
from cogito.config.overrides import CODE, Changes, difference, own_code, vary
from cogito.specs.base import InputError, Spec
from cogito.specs.design import Design
from cogito.specs.gate import Gate
from cogito.specs.loop import Experiment, Loop, Proposal, Provisional, best_of
from cogito.specs.results import ACCIDENTS, Cost
from cogito.store.loops import Duplicate

# After this many experiments with no new best, it is time for another direction.
PLATEAU = 6
NEEDS_LEAVE = "it holds new Python, which runs only with --allow-code."


class ExperimentView(Spec):
    number: int
    parent: int | None
    design: Design
    change: dict[str, Any]
    hypothesis: str
    outcome: str | None  # None while it waits or runs
    detail: str
    cost: Cost | None
    provisional: Provisional | None
    proposer: str = ""
    repairs: int | None = None

    @classmethod
    def of(cls, experiment: Experiment) -> "ExperimentView":
        fields = {name: getattr(experiment, name) for name in cls.model_fields}
        fields["cost"] = experiment.scored_cost or experiment.cost
        return cls(**fields | {"detail": "" if experiment.confirmation else experiment.detail})


def _searching(experiment: Experiment, first: Design, start: Design) -> Experiment:
    """A `search` that was inherited from the start follows the edits made to it since."""
    design = experiment.design
    if design.search != first.search or CODE in difference(first, design):
        return experiment
    design = design.evolve(search=start.search)
    return experiment.evolve(design=design)


class ProposerContext(Spec):
    gate: Gate
    history: tuple[ExperimentView, ...]
    best: ExperimentView
    stale: int  # experiments that have ended since the best was proposed
    idea: str
    allow_code: bool
    # After 1,000 experiments, those that have left `history`: their numbers, by fingerprint.
    forgotten: dict[str, int] = Field(default_factory=dict, exclude=True)

    @classmethod
    def of(
        cls, loop: Loop, gate: Gate, experiments: Sequence[Experiment], idea: str, allow_code: bool
    ) -> "ProposerContext":
        if (first := experiments[0].design).search != loop.start.search:
            experiments = [_searching(x, first, loop.start) for x in experiments]
        best = best_of(list(experiments))
        later = takewhile(lambda experiment: experiment is not best, reversed(experiments))
        return cls(
            gate=gate,
            history=tuple(map(ExperimentView.of, experiments)),
            best=ExperimentView.of(best),
            stale=sum(experiment.done for experiment in later),
            idea=idea,
            allow_code=allow_code,
        )

    @property
    def plateau(self) -> bool:
        return self.stale >= PLATEAU

    @property
    def frontier(self) -> list[ExperimentView]:
        """Those that no other beats on capacity, accuracy, bytes and read cost."""
        members = Archive(self.history).members
        return [seen for seen in self.history if seen.number in members]

    def parent(self, number: int | None) -> ExperimentView:
        """By default, the best."""
        for seen in reversed(self.history):
            if seen.number == (self.best.number if number is None else number):
                return seen
        raise InputError(
            f"parent: there is no experiment {number}. Use 1 to {self.history[-1].number}."
        )

    def twin(self, design: Design) -> int | None:
        """The latest experiment with this design."""
        wanted = design.fingerprint
        alike = (x for x in reversed(self.history) if x.design.options == design.options)
        same = (x.number for x in alike if x.design.fingerprint == wanted)
        return next(same, self.forgotten.get(wanted))

    def change(self, changes: Changes, hypothesis: str, refuted_if: str = "") -> Proposal:
        """The best design, with these options changed."""
        notes = {"hypothesis": hypothesis, "refuted_if": refuted_if or "It is no better."}
        design = vary(self.best.design, changes)
        return Proposal(design=design, parent=self.best.number, **notes, proposer="own")

    def admit(self, proposal: Proposal) -> Proposal:
        """Refuse a duplicate, unless of an accident, or Python that nobody has allowed."""
        accidents = {seen.number for seen in self.history if seen.outcome in ACCIDENTS}
        if (twin := self.twin(proposal.design)) and twin not in accidents:
            raise Duplicate(twin)
        if proposal.design.backbone != self.history[0].design.backbone:
            raise InputError("backbone: every design of a loop has the backbone of its start.")
        allowed = {None, *(own_code(seen.design) for seen in self.history)}
        if own_code(proposal.design) not in allowed and not self.allow_code:
            raise InputError(NEEDS_LEAVE)
        return proposal

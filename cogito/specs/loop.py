"""A research loop, and the record of each of its experiments."""

from typing import Any, Literal

from pydantic import AwareDatetime, Field

from cogito.specs.base import Prose, Spec, omitted
from cogito.specs.design import Design
from cogito.specs.exam import VerdictName
from cogito.specs.gate import Gate
from cogito.specs.results import ACCIDENTS, Cost, Gap, Outcome, Signature

Ending = Outcome | Literal["start", "new best", "unconfirmed", "no better", "copy", "refused"]
# An experiment that ends like this has taught nothing, and several in a row call for a pause.
FAILURES = ("diverged", "unsound", *ACCIDENTS, "refused")
RESHAPED = "reshaped"  # the last stage of a confirmation


class Proposal(Spec):
    design: Design
    parent: int | None  # None for the start
    hypothesis: Prose
    refuted_if: Prose
    proposer: str
    fallback: Prose = ""  # why the proposer that was asked for gave nothing
    named: bool = False  # it keeps its design's name, and is not named for its number
    repairs: int | None = omitted(None)  # the experiment whose crash it was asked to mend


class Observation(Spec):
    kind: str
    level: str
    text: str


class Provisional(Spec):
    """An exam on the selection stream. This is all that a proposer learns of any score."""

    verdict: VerdictName
    reasons: tuple[str, ...]
    accuracy: dict[str, float]  # by gating level, up to the first that it failed
    failed: str | None  # that level
    progress: float  # the mean share of the gap from floor to 100% that it closed, on all of them
    diagnosis: tuple[Observation, ...]
    against_parent: Gap | None = None
    capacity: float | None = omitted(None)  # bits, if it got as far as that level
    curves: dict[str, str] = omitted({})  # by level, in short


class Confirmation(Spec):
    """A challenger and the best, on seeds and books that no proposer has seen."""

    rival: int
    stream: str
    seeds: int = 3  # that it has come to
    needed: int = 3
    verdict: VerdictName | None = None
    rival_verdict: VerdictName | None = None
    gap: Gap | None = None


class Experiment(Proposal):
    loop: str
    number: int
    created: AwareDatetime
    change: dict[str, Any]
    diff: str = omitted("")  # of its Python, against its parent's
    first_level: str | None = omitted(None)  # that its provisional exam sits
    exams: dict[str, str] = Field(default_factory=dict)  # ids by stage, kept before each is sat
    signature: Signature | None = None
    cost: Cost | None = None  # of the untrained student
    scored_cost: Cost | None = omitted(None)
    provisional: Provisional | None = None
    confirmation: Confirmation | None = None
    outcome: Ending | None = None
    detail: str = ""
    reign: int | None = None  # 0 for the start, 1 for the first new best, and so on
    larger: dict[str, str] = Field(default_factory=dict)  # by size: its verdict, or why it has none
    done: bool = False

    @property
    def counted_exams(self) -> int:
        return len(self.exams.keys() - {RESHAPED})


class Limits(Spec):
    hours: float | None = None
    exams: int | None = None
    disk_bytes: int | None = None
    calls: int | None = None  # to a language model or an agent
    tokens: int | None = None


class Spent(Spec):
    seconds: float = 0
    exams: int = 0
    calls: int = 0
    tokens: int = 0


class Loop(Spec):
    id: str
    created: AwareDatetime
    updated: AwareDatetime
    start: Design
    gate: str  # a shipped name, or a path
    gate_name: str
    # As it was when the loop began. None if an earlier cogito stored the loop before any exam.
    pinned_gate: Gate | None
    folder: str = ""  # of its database, when it was last saved
    corpus: str | None = omitted(None)  # its hash
    hidden_seed: int  # the first of those that confirm
    proposer: str = ""
    limits: Limits = Field(default_factory=Limits)
    spent: Spent = Field(default_factory=Spent)
    earlier_exams: int = 0  # which were counted against earlier limits
    state: Literal["running", "stopped", "ended"] = "ended"
    reason: str = ""
    doing: tuple[str, ...] = ()

    @property
    def gate_fingerprint(self) -> str:
        return self.pinned_gate.fingerprint if self.pinned_gate else ""

    @property
    def corpus_words(self) -> list[str]:
        """What a command needs in order to sit its gate."""
        return ["--corpus", self.corpus] if self.corpus else []


def best_of(experiments: list[Experiment]) -> Experiment:
    """The start, until another is confirmed."""
    return max(experiments, key=lambda experiment: experiment.reign or 0)

"""An exam: what was asked, the results so far, and the verdict."""

import re
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from pydantic import AwareDatetime, ConfigDict, Field

from cogito.specs.base import Name, Spec, fingerprint, omitted
from cogito.specs.design import Design
from cogito.specs.gate import CANDIDATE, FINAL, FULL_ATTENTION, SELECTION, Gate, Level
from cogito.specs.results import Audit, Figures, Fit, Hardware, Outcome, Score, Trial, Wiring
from cogito.specs.size import Size

VerdictName = Literal["invalid", "not ready", "inconclusive", "promising", "scale up"]
VERDICTS: tuple[VerdictName, ...] = get_args(VerdictName)  # from the lowest
# A trial is small if its parameters times the tokens of a batch are at most this.
SMALL_TRIAL = 2**37
SLOW_FOR_ATTENTION = 4096  # tokens
PUBLISHED = "published:"  # before the id of an exam that ships with cogito


class TrialKey(NamedTuple):
    """One arm on one level, at one size and seed."""

    size: str
    level: str
    seed: int
    arm: str


class Rival(Spec):
    """One of a gate's baselines, with one size of state."""

    design: Design
    state_bytes: int
    matched: bool  # it is that baseline's smallest state with as many bytes as the candidate's


class Request(Spec):
    design: Design
    gate: Gate
    sizes: tuple[Size, ...]
    seeds: tuple[int, ...]
    spare_seeds: tuple[int, ...] = omitted(())  # which are added where a result is in doubt
    # With these, they are the only seeds of the controls that the candidate is not paired with.
    control_seeds: tuple[int, ...] = omitted(())
    hasty: bool = omitted(False)  # the candidate's trials stop once they cannot pass
    levels: tuple[str, ...]  # those that were asked for, and those whose weights they need
    arms: tuple[str, ...]
    stream: str = omitted(FINAL)  # of the books that are scored
    fresh: bool = False
    finish: bool = False
    command: str = ""  # which repeats it, from any folder
    # On a gate with baselines, these are measured as the exam begins.
    rivals: dict[str, Rival] = omitted({})
    state_bytes: int = omitted(0)

    @property
    def fingerprint(self) -> str:
        asked = self.model_dump(exclude={"design", "gate", "command", "rivals", "state_bytes"})
        return fingerprint(self.design.name, self.design.fingerprint, self.gate.fingerprint, asked)

    @property
    def provisional(self) -> bool:
        return self.stream == SELECTION

    @property
    def every_seed(self) -> tuple[int, ...]:
        return (*self.seeds, *self.spare_seeds)

    @property
    def keys(self) -> list[TrialKey]:
        return [
            TrialKey(size.name, level, seed, arm)
            for size in self.sizes
            for level in self.levels
            for seed in dict.fromkeys((*self.seeds, *self.control_seeds))
            for arm in self.arms
            if seed in self.seeds_of(arm) and not self.capped(self.gate.level(level), arm)
        ]

    def seeds_of(self, arm: str) -> tuple[int, ...]:
        unpaired = arm in self.gate.controls and arm not in self.gate.repeating
        return self.control_seeds if unpaired and self.control_seeds else self.seeds

    def on_seeds(self, count: int) -> "Request":
        """This many, from its first."""
        command = re.sub(
            r" --seeds \d+ --first-seed", f" --seeds {count} --first-seed", self.command
        )
        return self.evolve(
            seeds=tuple(range(self.seeds[0], self.seeds[0] + count)), command=command
        )

    @property
    def whole(self) -> bool:
        """Does it ask for all that the gate's verdict needs?"""
        gate = self.gate
        levels = {level.name for level in gate.levels if level.required} <= set(self.levels)
        sizes, seeds = set(gate.sizes) <= set(self.sizes), len(self.seeds) >= gate.seeds
        return levels and sizes and seeds and self.arms == gate.arms

    @property
    def small(self) -> bool:
        """May its trials share a GPU?"""
        trained = [level for level in map(self.gate.level, self.levels) if not level.weights_of]
        tokens = max(level.recipe.rows(level.length) * level.length for level in trained)
        return tokens * self.sizes[-1].parameters <= SMALL_TRIAL

    def suited(self, hardware: Hardware) -> Hardware:
        return hardware.suited(self.sizes[-1].parameters, pretrained=bool(self.design.backbone))

    def budget_miss(self, size: str, fit: Fit) -> str | None:
        """How a student of this size misses its budget, if it does."""
        budget, tolerance = self.size(size).parameters, self.gate.rules.parameter_tolerance
        if self.design.backbone or abs(fit.parameters - budget) <= tolerance * budget:
            return None
        allowed = f"{budget:,} give or take {tolerance:.0%}"
        return f"has {fit.parameters:,} parameters, and {size} allows {allowed}"

    def capped(self, level: Level, arm: str) -> bool:
        """Full attention's cost is quadratic, so past a limit it is not scored."""
        too_long = level.length > self.gate.rules.full_attention_limit
        return arm == FULL_ATTENTION and level.weights_of is not None and too_long

    def books(self, level: Level, arm: str) -> int:
        """Full attention is slow on long books, and where it has no say it is given fewer."""
        idle = arm == FULL_ATTENTION and not self.gate.stakes(level, arm)
        slow = level.length >= SLOW_FOR_ATTENTION and level in self.gate.levels
        return level.few_books if idle and slow else level.books

    def design_of(self, arm: str) -> Design:
        if arm in self.rivals:
            return self.rivals[arm].design
        return self.design if arm == CANDIDATE else self.gate.controls[arm]

    def size(self, name: str) -> Size:
        return next(size for size in self.sizes if size.name == name)


class Result(Spec):
    """A trial and its score, with the ids under which they are stored."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    key: TrialKey = Field(alias="seat")  # as exports name it
    trial_id: str
    trial: Trial
    score_id: str | None = None
    score: Score | None = None  # None if the trial left no weights
    reused: bool = False

    @property
    def outcome(self) -> Outcome:
        return (self.score or self.trial).outcome

    @property
    def detail(self) -> str:
        return (self.score or self.trial).detail

    @property
    def figures(self) -> Figures | None:
        return self.score.figures if self.score else None


class Verdict(Spec):
    name: VerdictName
    reasons: tuple[str, ...]
    next_step: str


class Exam(Spec):
    id: Name
    created: AwareDatetime  # when it was last started
    first_started: AwareDatetime
    request: Request
    hardware: Hardware
    wiring: Wiring | None = None  # of the untrained candidate, at the first size
    audits: dict[str, Audit]
    results: tuple[Result, ...] = ()
    # Levels that `stretch` added afterwards, which have no say in the verdict.
    stretches: tuple[Level, ...] = ()
    verdict: Verdict | None = None  # None until the exam ends
    seconds: float = 0
    imported: bool = False

    @property
    def seeds(self) -> tuple[int, ...]:
        """Those that were asked for, and those that were added."""
        sat = {result.key.seed for result in self.results} - set(self.request.control_seeds)
        return tuple(sorted({*self.request.seeds, *sat}))

    @property
    def levels(self) -> dict[str, Level]:
        return {level.name: level for level in (*self.request.gate.levels, *self.stretches)}

    def level(self, name: str) -> Level:
        return next((x for x in self.stretches if x.name == name), None) or self.request.gate.level(
            name
        )


class Summary(Spec):
    """An exam, as it is listed."""

    id: str
    created: datetime
    design: str
    design_fingerprint: str
    gate: str
    gate_fingerprint: str
    sizes: str
    stream: str
    verdict: str | None
    reasons: list[str]
    seconds: float

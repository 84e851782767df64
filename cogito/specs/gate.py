"""A gate: a versioned ladder of levels, with its controls, sizes, seeds, budget and rules."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from cogito.specs.base import (
    InputError,
    Length,
    Name,
    Prose,
    Share,
    Spec,
    fingerprint,
    omitted,
    unknown,
)
from cogito.specs.code import Code
from cogito.specs.design import Design
from cogito.specs.size import SIZES, Size

CANDIDATE = "candidate"
FULL_ATTENTION = "full-attention"
UNCOMPRESSED = "uncompressed"
NO_MEMORY = "no-memory"
CONTROLS = (FULL_ATTENTION, UNCOMPRESSED, NO_MEMORY)

# The streams of books. A confirmation draws a final stream of its own, under a new name.
TRAINING, SELECTION, FINAL, AUDIT = "training", "selection", "final", "audit"

MAX_SEEDS = 100

Role = Literal["basic", "gating", "skill", "reported"]
Steps = Annotated[int, Field(ge=1, le=10**7)]
Books = Annotated[int, Field(ge=8, le=2**16)]


def _shipped_size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() not in SIZES:
        raise ValueError(f"should be one of {', '.join(SIZES)}, or a size written out in full")
    return SIZES[value.lower()]


class Recipe(Spec):
    """How every arm is trained."""

    steps: Steps = 1000
    batch_tokens: Length = 2048
    min_batch: int = Field(default=8, ge=1, le=4096)
    max_batch: int = Field(default=32, ge=1, le=4096)
    matrix_step: float = Field(default=0.025, gt=0)
    other_step: float = Field(default=0.006, gt=0)
    table_step: Annotated[float, Field(gt=0)] | None = omitted(None)  # by default, other_step
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: Annotated[float, Field(ge=0, lt=1)] = omitted(0)  # lost in a full-sized step
    warmup_steps: Steps = 20
    decay: float = Field(default=0.3, ge=0, le=0.9)
    answer_noise: Share = 0.3
    start_length: Length | None = None
    length_spread: Share = 0.4
    mix: Annotated[float, Field(ge=0, le=0.9)] = omitted(0)  # of steps, at earlier lengths
    grow_at: Share = 0.8
    stop_at: Share = 0.97
    check_every: Steps = 25
    check_books: Books = 32
    selection_books: Books = 128
    extension: float = Field(default=0.5, ge=0, le=10)
    races: bool = omitted(True)  # else there is one try, whether it passes or not
    step_ratio: Annotated[float, Field(gt=1, le=100)] = omitted(3)  # to the steps that are raced
    retry_step_scale: float = Field(default=0.5, gt=0)
    retry_renewal: Share = 0.2

    def rows(self, length: int) -> int:
        """Books in one training batch."""
        return max(self.min_batch, min(self.max_batch, self.batch_tokens // length))


class Rules(Spec):
    """What turns scores into a verdict."""

    gap_to_close: float = Field(default=2 / 3, gt=0, le=1)
    highest_floor: Share = 0.65
    false_leak_rate: float = Field(default=0.0005, gt=0, lt=0.5)
    parameter_tolerance: Share = 0.05
    cost_limit: float | None = Field(default=0.5, gt=0)
    full_attention_limit: Length = 32768
    # The control that lacks the mechanism under test. With one, a level counts if any arm passes
    # it, and `scale up` needs a paired win over this control.
    baseline: Name | None = omitted(None)


class _LevelFields(Spec):
    name: Name
    description: Prose = ""
    role: Role = "gating"
    length: Length
    start_from: Name | None = None
    weights_of: Name | None = None
    capacity: Length | None = omitted(None)  # its weights are scored at doubling loads, up to this
    group: Prose = omitted("")  # what a verdict calls the levels that share it, if all are passed
    costed: bool = omitted(False)  # the cost limit holds here, as it does on the longest level


class LevelFile(_LevelFields):
    task: str
    prize_bits: Annotated[float, Field(gt=0)] | None = None  # by default, the task's
    options: dict[str, JsonValue] | None = None
    books: Books = 256
    recipe: dict[str, JsonValue] | None = None


class GateFile(Spec):
    name: Name
    description: Prose = ""
    version: int = Field(default=1, ge=1)
    seeds: int = Field(default=1, ge=1, le=MAX_SEEDS)
    sizes: tuple[Annotated[Size, BeforeValidator(_shipped_size)], ...] = ()
    controls: dict[Name, str | None] = Field(default_factory=dict, max_length=12)
    baselines: tuple[str, ...] = Field(default=(), max_length=32)
    rules: Rules = Field(default_factory=Rules)
    recipe: Recipe = Field(default_factory=Recipe)
    levels: tuple[LevelFile, ...] = Field(min_length=1, max_length=100)


class TaskSpec(Spec):
    code: Code
    options: dict[str, Any]

    @property
    def corpus(self) -> str | None:
        return self.options.get("corpus")

    @property
    def identity(self) -> str:
        return fingerprint(self.code.identity, self.options)


class Level(_LevelFields):
    """One task at one length. With `weights_of` it scores another level's students untouched."""

    task: TaskSpec
    prize_bits: float = Field(gt=0)
    vocabulary: int
    books: int
    recipe: Recipe
    words: tuple[str, ...] = omitted(())
    # As its task is.
    running: bool = omitted(False)
    guessable: bool = omitted(False)
    by_loss: bool = omitted(False)

    @property
    def tokens(self) -> dict[str, Any]:
        """What a job that builds a student is told about them."""
        return {"vocabulary": self.vocabulary, "words": self.words}

    @property
    def few_books(self) -> int:
        return max(self.books // 4, 8)

    @property
    def gates(self) -> bool:
        return self.role in ("basic", "gating")

    @property
    def required(self) -> bool:
        """A skill has no line to pass, and is set against the best baseline's."""
        return self.role != "reported"

    @property
    def trained_at(self) -> str:
        return self.weights_of or self.name

    @property
    def needs(self) -> str | None:
        return self.weights_of or self.start_from


class Gate(Spec):
    """A gate with its tasks, controls and recipes resolved."""

    name: Name
    description: Prose
    version: int
    seeds: int
    sizes: tuple[Size, ...]
    controls: dict[str, Design]
    baselines: dict[str, Design] = omitted({})  # each is given the candidate's bytes of state
    rules: Rules
    levels: tuple[Level, ...]

    @property
    def fingerprint(self) -> str:
        levels = [
            (level.task.identity, level.model_dump(exclude={"task", "description", "group"}))
            for level in self.levels
        ]
        controls = {arm: design.fingerprint for arm, design in self.controls.items()}
        rivals = (design.fingerprint for design in self.baselines.values())
        parts = (self.version, self.seeds, self.sizes, controls, self.rules, levels)
        return fingerprint(*parts, *rivals)

    @property
    def arms(self) -> tuple[str, ...]:
        return (CANDIDATE, *self.controls)

    @property
    def witnesses(self) -> tuple[str, ...]:
        """The arms whose pass shows that a level can be learned, and so makes it count."""
        learners = tuple(arm for arm in self.arms if arm != NO_MEMORY)
        return learners if self.rules.baseline else (FULL_ATTENTION,)

    @property
    def longest(self) -> Level:
        """The level at which costs are judged."""
        return max((level for level in self.levels if level.gates), key=lambda x: x.length)

    @property
    def costed(self) -> tuple[Level, ...]:
        return tuple(x for x in self.levels if x.costed or x.name == self.longest.name)

    @property
    def loaded(self) -> Level | None:
        """The level that measures capacity."""
        return next((level for level in self.levels if level.capacity), None)

    @property
    def repeating(self) -> tuple[str, ...]:
        """The arms that are given more seeds."""
        return (CANDIDATE, *filter(None, [self.rules.baseline]))

    def stakes(self, level: Level, arm: str) -> bool:
        """Is this arm meant to pass? Full attention need only do so at its training length."""
        excused = arm == FULL_ATTENTION and level.weights_of and arm not in self.repeating
        return not (arm == NO_MEMORY or level.guessable or excused)

    def lineage(self, level: Level) -> list[Level]:
        """The levels whose weights it needs, from the first, and then itself."""
        return [*(self.lineage(self.level(level.needs)) if level.needs else []), level]

    def level(self, name: str) -> Level:
        levels = {level.name: level for level in self.levels}
        if name not in levels:
            raise InputError(f"gate {self.name}: {unknown('level', name, levels)}")
        return levels[name]

    def size(self, name: str) -> Size:
        sizes = {key: Size.model_validate(size) for key, size in SIZES.items()}
        sizes |= {size.name.lower(): size for size in self.sizes}
        if name.lower() not in sizes:
            raise InputError(f"--size: {unknown('size', name, sizes)}")
        return sizes[name.lower()]

"""The gate's curriculum, budget and step sizes, steered only by the selection stream."""

from statistics import fmean

from cogito.specs.base import Spec
from cogito.specs.gate import Recipe
from cogito.specs.results import Point

# A loss is still falling if the last stretch of checks beats the one before by this share.
FALLING = 0.02
# Books are full by the start of the decay, or by this share of the steps if that is later.
GROWN_BY = 0.6
# From this share of its budget, an arm that only guesses ends, at this many times its steps so far.
FUTILE_FROM, WINDING_DOWN = 1 / 8, 1.25
HASTY_FROM = 1 / 2  # the same share, for one that is meant to learn
TURNS = (0, 4 / 7, 2 / 7, 6 / 7, 1 / 7, 5 / 7, 3 / 7, 1)


class ScheduleState(Spec):
    """How far a schedule has come."""

    stage: int
    step: int
    extended: bool
    curve: list[Point]
    end: int
    decay_from: int


class Schedule:
    """Books start short and double. The step size warms up, holds, and decays to nothing."""

    def __init__(
        self,
        recipe: Recipe,
        shortest: int,
        length: int,
        pass_line: float | None,
        futile_at: float | None = None,
        hasty: bool = False,
    ) -> None:
        self.recipe, self.shortest, self.pass_line = recipe, shortest, pass_line
        self.futile_at, self.futile_from = futile_at, HASTY_FROM if hasty else FUTILE_FROM
        first = recipe.start_length or shortest + 5
        self.lengths = [first * 2**n for n in range(32) if first * 2**n <= 0.75 * length]
        self.lengths.append(length)
        self.stage = self.step = 0
        self.extended = False
        self.curve: list[Point] = []
        self._end_at(recipe.steps)

    def _end_at(self, end: int) -> None:
        self.end, self.decay_from = end, min(round(end * (1 - self.recipe.decay)), end - 1)

    @property
    def state(self) -> ScheduleState:
        return ScheduleState(**{name: getattr(self, name) for name in ScheduleState.model_fields})

    def resume(self, state: ScheduleState) -> None:
        vars(self).update(state)

    @property
    def length(self) -> int:
        return self.lengths[self.stage]

    @property
    def lesson(self) -> tuple[int, int]:
        """This step's stage, as its length, and the length of its books.

        Steps take turns at a few lengths, so that no fixed distance leads to the answer. The share
        `mix` of them go back to each earlier stage in turn.
        """
        before, after = (int(step * self.recipe.mix) for step in (self.step, self.step + 1))
        load = self.lengths[before % self.stage] if self.stage and after > before else self.length
        room = min(self.recipe.length_spread * load, load - self.shortest)
        return load, load - round(room * TURNS[(self.step + before) % len(TURNS)])

    @property
    def scale(self) -> float:
        warming = (self.step + 1) / self.recipe.warmup_steps
        return min(1, warming, (self.end - self.step) / (self.end - self.decay_from))

    def tick(self) -> bool:
        """Count a step. Is a look at the selection stream due?"""
        self.step += 1
        # An arm that never earns longer books gets them anyway, in good time for the end.
        doublings = len(self.lengths) - 1
        deadline = max(self.decay_from, GROWN_BY * self.end)
        while self._growing and self.step >= deadline * (2 + self.stage / doublings) / 3:
            self.stage += 1
        due = self.step % self.recipe.check_every == 0 or self.step == self.decay_from
        return due and self.step < self.end

    def observe(self, point: Point) -> None:
        self.curve.append(point)
        if self.futile(point):
            self._end_at(min(self.end, round(self.step * WINDING_DOWN)))
        elif self._growing:
            self.stage += point.accuracy >= self.recipe.grow_at
        elif self.step < self.decay_from and point.accuracy >= self.recipe.stop_at:
            self._end_at(max(round(self.step / (1 - self.recipe.decay)), self.step + 1))
        elif self.step == self.decay_from and self._earns_extension(point):
            self._end_at(round(self.end * (1 + self.recipe.extension)))
            self.extended = True

    @property
    def _growing(self) -> bool:
        return self.stage < len(self.lengths) - 1

    def futile(self, point: Point) -> bool:
        due = self.end == self.recipe.steps and point.step >= self.futile_from * self.end
        return due and self.futile_at is not None and point.accuracy <= self.futile_at

    def _earns_extension(self, point: Point) -> bool:
        if self.extended or self.pass_line is None or point.accuracy >= self.pass_line:
            return False
        if round(self.end * (1 + self.recipe.extension)) == self.end:
            return False
        losses = [earlier.loss for earlier in self.curve if earlier.length == point.length]
        stretch = max(1, min(len(losses) // 2, len(self.curve) // 5))
        before, latest = losses[-2 * stretch : -stretch], losses[-stretch:]
        return bool(before) and fmean(latest) < (1 - FALLING) * fmean(before)

"""A gate's levels in another form, on which a design that is built for their layout fails."""

from pydantic import ValidationError

from cogito.config.plugins import load_class
from cogito.specs.base import KeyFault
from cogito.specs.gate import Gate, Level
from cogito.tasks.task import Task

SHIFTS = (1, 2, 3)  # tokens that are added to a key or a cue, and to an answer
LONGER = 2  # times the steps, as that is harder to learn


def reshaped(gate: Gate, shift: int) -> Gate:
    levels = tuple(_level(level, shift) for level in gate.levels)
    return gate.evolve(name=f"{gate.name[:90]}-reshaped", levels=levels, baselines={})


def _level(level: Level, shift: int) -> Level:
    """With longer books and other options, as far as its task can set them."""
    cls = load_class(level.task.code)
    usual: Task = cls(**level.task.options)
    length = level.length + 2 * shift
    level = level.evolve(length=level.length if usual.refusal(length) else length, capacity=None)
    try:
        task: Task = cls(**level.task.options | usual.shifted(shift))
    except (ValidationError, KeyFault):
        return level
    if (
        task.whole > level.length
        or task.refusal(level.length)
        or task.vocabulary > level.vocabulary
    ):
        return level
    first = level.recipe.start_length
    first = first and first + task.shortest - usual.shortest
    recipe = level.recipe.evolve(start_length=first, steps=LONGER * level.recipe.steps)
    spec = level.task.evolve(options=task.model_dump(mode="json"))
    return level.evolve(task=spec, prize_bits=task.prize_bits, recipe=recipe)

"""A gate's levels in another form, on which a design that is built for their layout fails."""

from pydantic import ValidationError

from cogito.config.plugins import load_class
from cogito.specs.base import KeyFault
from cogito.specs.gate import Gate, Level
from cogito.tasks.task import Task

SHIFTS = (-1, 1, 2)  # tokens that move from an answer to its key or cue


def reshaped(gate: Gate, shift: int) -> Gate:
    levels = tuple(_level(level, shift) for level in gate.levels)
    return gate.evolve(name=f"{gate.name[:90]}-reshaped", levels=levels, baselines={})


def _level(level: Level, shift: int) -> Level:
    """With longer books and other options, as far as its task can set them."""
    cls = load_class(level.task.code)
    usual: Task = cls(**level.task.options)
    length = level.length + 2 * abs(shift)
    level = level.evolve(length=level.length if usual.refusal(length) else length, capacity=None)
    try:
        task: Task = cls(**level.task.options | usual.shifted(shift))
    except (ValidationError, KeyFault):
        return level
    first = level.recipe.start_length or level.length
    fits = task.whole <= level.length and task.shortest <= first and not task.refusal(level.length)
    if not fits or task.vocabulary > level.vocabulary:
        return level
    spec = level.task.evolve(options=task.model_dump(mode="json"))
    return level.evolve(task=spec, prize_bits=task.prize_bits)

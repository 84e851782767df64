"""Load a gate, and refuse any level that its task could not set."""

import sys
from contextlib import redirect_stdout
from difflib import get_close_matches
from pathlib import Path

from cogito.config.catalog import anchored, locate
from cogito.config.load_design import load_design
from cogito.config.plugins import load_class
from cogito.config.snapshot import find_code, with_traced_imports
from cogito.config.tracebacks import blame
from cogito.config.yaml_loader import Document
from cogito.specs.base import MAX_LENGTH, InputError, Key, unknown
from cogito.specs.design import Design
from cogito.specs.gate import (
    CANDIDATE,
    CONTROLS,
    FULL_ATTENTION,
    NO_MEMORY,
    UNCOMPRESSED,
    Gate,
    GateFile,
    Level,
    LevelFile,
    Recipe,
    TaskSpec,
)
from cogito.tasks.task import Task

PRIZE_TOLERANCE = 0.01


def load_gate(text: str, corpus: str | None = None) -> Gate:
    """`corpus` is the hash of a prepared one. Without it, a gate of prose can only be listed."""
    path = locate("gate", text)
    document = Document.read(path)
    file = document.build(GateFile, document.data)
    levels: dict[str, Level] = {}
    for index, written in enumerate(file.levels):
        at = ("levels", index)
        spec, task = _task(document, at, written, path.parent, corpus)
        _check_place(document, at, written, levels)
        given = file.recipe.model_dump() | (written.recipe or {})
        recipe = document.build(Recipe, given, (*at, "recipe"))
        _check_fit(document, at, written, task, recipe)
        fields = written.model_dump(exclude={"task", "options", "recipe"})
        fields["prize_bits"] = written.prize_bits or round(task.prize_bits, 2)
        parent = levels.get(written.weights_of or written.start_from or "")
        vocabulary = parent.vocabulary if parent else task.vocabulary
        if task.vocabulary > vocabulary:
            problem = f"the weights that it uses know only {vocabulary} tokens. Use the same ones."
            raise document.fault((*at, "task"), problem)
        levels[written.name] = Level(
            **fields,
            task=spec,
            recipe=recipe,
            vocabulary=vocabulary,
            words=parent.words if parent else task.words,
            running=task.running,
            guessable=task.guessable,
            by_loss=task.by_loss,
        )
    if not any(level.role == "basic" for level in levels.values()):
        raise document.fault(("levels",), "give at least one level `role: basic`.")
    if corpus and not any(level.task.corpus for level in levels.values()):
        raise InputError(
            f"--corpus: no level of {file.name} reads one. Use a gate that does, such as prose."
        )
    if len({size.name.lower() for size in file.sizes}) < len(file.sizes):
        raise document.fault(("sizes",), "two sizes have one name. Keep one.")
    return Gate(
        name=file.name,
        description=file.description,
        version=file.version,
        seeds=file.seeds,
        sizes=file.sizes,
        controls=_controls(document, file, path.parent),
        baselines=_baselines(document, file, path.parent),
        rules=file.rules,
        levels=tuple(levels.values()),
    )


def _controls(document: Document, file: GateFile, folder: Path) -> dict[str, Design]:
    """The three usual ones, less any that is null, and then those of the gate's own."""
    for arm in file.controls.keys() - CONTROLS:
        if get_close_matches(arm.lower(), (CANDIDATE, *CONTROLS), cutoff=0.75):
            raise document.fault(("controls", arm), unknown("control", arm, CONTROLS))
    names = {arm: name for arm, name in ({c: c for c in CONTROLS} | file.controls).items() if name}
    for arm in (FULL_ATTENTION, NO_MEMORY, *[UNCOMPRESSED] * bool(file.rules.cost_limit)):
        if arm not in names:
            raise document.fault(("controls", arm), "the gate's rules need it. Name a design.")
    rivals = [arm for arm in names if arm != NO_MEMORY]
    if file.rules.baseline and file.rules.baseline not in rivals:
        raise document.fault(("rules", "baseline"), unknown("control", file.rules.baseline, rivals))
    return {
        arm: _design(document, ("controls", arm), names[arm], folder)
        for arm in (*rivals, NO_MEMORY)
    }


def _baselines(document: Document, file: GateFile, folder: Path) -> dict[str, Design]:
    if file.baselines and not any(level.capacity for level in file.levels):
        raise document.fault(("baselines",), "they are compared by capacity. Give a level one.")
    for index, level in enumerate(file.levels):
        if level.role == "skill" and not file.baselines:
            problem = "a skill is set against the gate's `baselines`. Name some."
            raise document.fault(("levels", index, "role"), problem)
    designs: dict[str, Design] = {}
    for index, name in enumerate(file.baselines):
        design = _design(document, at := ("baselines", index), name, folder)
        if "state_size" not in design.options:
            raise document.fault(at, "a baseline needs the option `state_size`, which is doubled.")
        if designs.setdefault(design.name, design) is not design:
            raise document.fault(at, f"another baseline is named {design.name!r}. Rename one.")
    return designs


def _design(document: Document, at: Key, name: str, folder: Path) -> Design:
    try:
        return load_design(anchored("design", name, folder))
    except InputError as error:
        raise document.fault(at, str(error)) from None


def _task(
    document: Document, at: Key, level: LevelFile, folder: Path, corpus: str | None
) -> tuple[TaskSpec, Task]:
    try:
        code = find_code("task", level.task, folder)
        code = with_traced_imports(code, TaskSpec(code=code, options=level.options or {}))
        with redirect_stdout(sys.stderr):
            cls = load_class(code)
        if not (isinstance(cls, type) and issubclass(cls, Task)):
            raise InputError(f"{code.name} must be a subclass of cogito.tasks.task.Task.")
        if missing := sorted(cls.__abstractmethods__):
            raise InputError(f"{code.name} must also define {', '.join(missing)}.")
        if "corpus" in cls.model_fields and not cls.reads_corpus:
            raise InputError(f"{code.name}: the option `corpus` is kept for --corpus. Rename it.")
    except (Exception, SystemExit) as error:
        problem = str(error) if isinstance(error, InputError) else blame(error)
        raise document.fault((*at, "task"), problem) from None
    options = (level.options or {}) | ({"corpus": corpus} if cls.reads_corpus and corpus else {})
    task = document.build(cls, options, (*at, "options"))
    if task.guessable and level.role != "reported":
        raise document.fault((*at, "role"), "this task has no leak test. Make it `reported`.")
    return TaskSpec(code=code, options=task.model_dump(mode="json")), task


def _check_place(document: Document, at: Key, level: LevelFile, earlier: dict[str, Level]) -> None:
    if level.name in earlier:
        raise document.fault((*at, "name"), f"another level is named {level.name!r}. Rename one.")
    trained = [name for name, other in earlier.items() if not other.weights_of]
    for key in ("start_from", "weights_of"):
        if (name := getattr(level, key)) is not None and name not in trained:
            raise document.fault((*at, key), unknown("earlier trained level", name, trained))
    if level.capacity and any(other.capacity for other in earlier.values()):
        raise document.fault((*at, "capacity"), "another level has one. Keep one of the two.")
    if level.costed and level.role in ("skill", "reported"):
        raise document.fault((*at, "costed"), "a reported level has no say. Remove it.")
    for key in ("start_from", "recipe"):
        if level.weights_of and getattr(level, key):
            raise document.fault((*at, key), "a level with weights_of does not train. Remove it.")


def _check_fit(document: Document, at: Key, level: LevelFile, task: Task, recipe: Recipe) -> None:
    lengths: dict[Key, tuple[int | None, int]] = {
        ("length",): (level.length, task.whole),
        ("recipe", "start_length"): (recipe.start_length, 0 if level.weights_of else task.shortest),
    }
    for key, (length, least) in lengths.items():
        if length is not None and length < least:
            problem = (
                f"a book of {length} tokens is too short for its facts. "
                f"Make it at least {least}, or plant fewer or shorter facts."
            )
            raise document.fault((*at, *key), problem)
    if level.capacity and not task.load_bits(level.length):
        problem = "this task's books have no load to double. Use one that does, such as quote."
        raise document.fault((*at, "capacity"), problem)
    if level.capacity and level.capacity < level.length:
        raise document.fault(
            (*at, "capacity"), "it is the longest load. Make it at least `length`."
        )
    for name, length in (("length", level.length), ("capacity", level.capacity)):
        if length and (refusal := task.refusal(length)):
            raise document.fault((*at, name), refusal)
    if not level.weights_of and recipe.rows(level.length) * level.length > MAX_LENGTH:
        problem = "a training batch is past the limit of 64M tokens. Lower this, or min_batch."
        raise document.fault((*at, "length"), problem)
    if level.prize_bits and abs(level.prize_bits - task.prize_bits) > PRIZE_TOLERANCE:
        problem = (
            f"the level states {level.prize_bits:g} bits, but its task is worth "
            f"{task.prize_bits:.2f}. Mend the prize or the task's options."
        )
        raise document.fault((*at, "prize_bits"), problem)

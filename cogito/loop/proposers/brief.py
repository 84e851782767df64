"""The situation, written out for a language model or a coding agent."""

from typing import Any

from cogito.config.edits import files
from cogito.config.overrides import as_yaml, described, flat, search_space
from cogito.loop.context import ExperimentView, ProposerContext
from cogito.report import units
from cogito.specs.design import Design
from cogito.specs.gate import Gate, Level
from cogito.specs.loop import FAILURES

RECENT, FAILED, FRONTIER = 30, 100, 10  # experiments
# In characters. With the researcher's idea aside, these keep a brief under 75,000.
LONGEST = {"entry": 800, "line": 110, "code": 20_000, "gate": 4000, "design": 3000}

AIM = """\
You propose one experiment on a neural memory. It is trained beside controls, and judged on the
gate below. First pass every level, in order. Then keep more bits, in fewer notebook bytes and with
fewer read operations. You cannot change the gate, the training or the scoring. The scores here are
provisional: a new best is confirmed on seeds and books that you never see. A design that was
tried, or a copy of one, is refused. Small changes teach the most."""

REPLY = """\
Reply with one YAML document, and nothing after it:

```yaml
parent: {best}
changes: {{OPTION: VALUE}}
hypothesis: Why this should help.
refuted_if: What result would show that it does not.
```

In place of `changes` you may give a whole design, in the form of the best one above."""

EDITS = """
To edit the parent's Python, add this. Each `old` must occur once in its file.

```yaml
edits:
  - {file: NAME.py, old: "text as it is", new: "text as it should be"}
```"""

CODE = """\
New Python is allowed, as a `student` or a `mixer`. A mixer is a causal torch module over (batch,
time, width), built as `Layer(d_model=, layer_idx=, **options)`. If its `forward(x, state=None)`
returns `(y, state)`, that state is its notebook, and going on from it must equal reading at once.
Otherwise its notebook is the raw book, which cannot earn `scale up`. A student subclasses
`cogito.Student` and is built as `Student(shape, **options)`. Its `write(book)` takes (batch,
length) tokens and returns a dict of tensors with the batch first. Its `read(notebook, tokens)`
returns causal logits (batch, time, shape.vocabulary). Size the layers from `shape.width` and
`shape.hidden`, which are varied to fit the parameter budget. Rows must be independent, and nothing
but the notebook may cross from `write` to `read`. Each seed renames the tokens, so no marker can be
known by its number."""


def options(context: ProposerContext) -> dict[str, list[Any]]:
    """Values worth trying, for each option that the best design has or that its kinds may have."""
    design = context.best.design
    own = {key: [value] for key, value in flat(design).items()}
    return own | {key: list(values) for key, values in search_space(design).items()}


def _cut(text: str, kind: str) -> str:
    return text if len(text) <= LONGEST[kind] else f"{text[: LONGEST[kind]]}..."


def _origin(seen: ExperimentView) -> str:
    origin = f"from {seen.parent}: {described(seen.change)}" if seen.parent else "the start"
    return _cut(f"{seen.number}. {origin}", "line")


def _costs(seen: ExperimentView) -> str:
    if not (cost := seen.cost):
        return ""
    bits = seen.provisional.capacity if seen.provisional else None
    size, work = units.size(cost.notebook_bytes), units.count(cost.read_operations)
    return f"Notebook {size}, read operations {work}." + f" Keeps {units.kept(bits)} bits." * bool(
        bits
    )


def _entry(seen: ExperimentView) -> str:
    lines = [f"{_origin(seen)}. Outcome: {seen.outcome or 'not known yet'}.", _costs(seen)]
    found, hypothesis = seen.provisional, _cut(f"Hypothesis: {seen.hypothesis}", "line")
    if found:
        scores = ", ".join(f"{level} {share:.1%}" for level, share in found.accuracy.items())
        lines.append(f"Verdict: {found.verdict}. {scores}.")
        lines += [f"Curve on {x}: {found.curves[x]}" for x in found.curves if x == found.failed]
    lines += [hypothesis * bool(seen.parent), seen.detail * (not found or seen.outcome in FAILURES)]
    for finding in found.diagnosis if found else ():
        lines.append(f"{finding.kind.capitalize()} on {finding.level}. {finding.text}")
    return _cut("\n   ".join(filter(None, lines)), "entry")


def _level(level: Level) -> str:
    task, recipe = level.task, level.recipe
    asked = described({key: value for key, value in task.options.items() if key != "corpus"})
    trains = f"It scores the weights of {level.weights_of}."
    if not level.weights_of:
        start = f"the weights of {level.start_from}" if level.start_from else "scratch"
        trains = f"Up to {recipe.steps} steps of {recipe.rows(level.length)} books, from {start}."
    what = f"{level.description} Task {task.code.name}: {asked}."
    return f"- {level.name}, {level.length} tokens. {what} {trains}"


def _budget(gate: Gate) -> str:
    size, recipe = (gate.sizes or [gate.size("tiny")])[0], gate.levels[0].recipe
    text = (
        f"{size.parameters:,} parameters, at about {size.layers} layers of width {size.width}. "
        f"Muon trains the linear layers with a step of {recipe.matrix_step}, and Adam the rest "
        f"with {recipe.other_step}. `step_scale` multiplies both. Books start short and double. "
        "A curve is given as step:length:accuracy."
    )
    if limit := gate.rules.cost_limit:
        text += f" A token may cost {limit:.0%} of an uncompressed notebook's bytes and reading."
    return text


def _code(design: Design) -> str:
    texts = (f"\n\n{name}:\n\n```python\n{text}```" for name, text in files(design).items())
    return _cut("".join(texts), "code")


def repair(seen: ExperimentView) -> str:
    """What follows the brief, when a proposal has crashed."""
    return (
        f"\n# Repair experiment {seen.number}\n\nYour proposal ended as {seen.outcome}: "
        f"{_cut(seen.detail, 'entry')}\n\nYou may mend it once. Reply with `parent: {seen.number}` "
        f"and the mend.{_code(seen.design)}\n"
    )


def brief(context: ProposerContext, reply: bool = True) -> str:
    """Without `reply`, the form of the answer is left to a schema."""
    gate, best = context.gate, context.best
    levels = [_level(x) for x in gate.levels if x.required or x.capacity]
    shown = {seen.number: seen for seen in (best, *context.history[-RECENT:])}
    failed = [x for x in context.history[:-RECENT] if x.outcome not in (None, "start", "new best")]
    choices = [
        f"- {key}: {values}".replace("None", "null") for key, values in options(context).items()
    ]
    if best.design.shipped_student:
        choices.append("An option of a part applies only to the kinds that have it.")
    curves = best.provisional.curves.items() if best.provisional else ()
    design = f"```yaml\n{as_yaml(best.design)}```" + "".join(f"\n{k}: {x}" for k, x in curves)
    code = _code(best.design) * context.allow_code
    plateau = f"{context.stale} experiments have brought no new best. Try another direction."
    sections = {
        "Task": AIM,
        f"The gate: {gate.name}": _cut("\n".join(levels), "gate"),
        "Budget and recipe": _budget(gate),
        "The researcher's idea": context.idea,
        "Earlier ideas that failed": "\n".join(
            _cut(f"{x.outcome}: {_origin(x)}", "line") for x in failed[-FAILED:]
        ),
        "Experiments": "\n".join(_entry(shown[number]) for number in sorted(shown)),
        "The frontier, which no other design beats in every way": "\n".join(
            f"{_origin(x)}. {_costs(x)}" for x in context.frontier[-FRONTIER:]
        ),
        f"The best: experiment {best.number}": _cut(design, "design") + code,
        "Its options, with values worth trying": _cut("\n".join(choices), "design"),
        "Plateau": plateau * context.plateau,
        "Python": CODE if context.allow_code else "New Python is not allowed.",
        "Reply": (REPLY.format(best=best.number) + EDITS * bool(code)) * reply,
    }
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections.items() if text) + "\n"

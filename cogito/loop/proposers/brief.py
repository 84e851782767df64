"""The situation, written out for a language model or a coding agent."""

from typing import Any

from cogito.config.overrides import as_yaml, described, flat, search_space
from cogito.loop.context import ExperimentView, ProposerContext
from cogito.report import units

RECENT = 30

AIM = """\
You propose one experiment on a neural memory. It is trained beside controls, and judged on the
gate below. First pass every level, in order. Then do so with fewer notebook bytes and fewer read
operations. You cannot change the gate, the training or the scoring. The scores here are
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

CODE = """\
New Python is allowed, as a `student` or a `mixer`. A mixer is a causal torch module over (batch,
time, width), built as `Layer(d_model=, layer_idx=, **options)`. A student subclasses
`cogito.Student` and is built as `Student(shape, **options)`. Its `write(book)` takes (batch,
length) tokens and returns a dict of tensors with the batch first. Its `read(notebook, tokens)`
returns causal logits (batch, time, shape.vocabulary). Size the layers from `shape.width` and
`shape.hidden`, which are varied to fit the parameter budget."""


def options(context: ProposerContext) -> dict[str, list[Any]]:
    """Values worth trying, for each option that the best design has or that its kinds may have."""
    design = context.best.design
    own = {key: [value] for key, value in flat(design).items()}
    return own | {key: list(values) for key, values in search_space(design).items()}


def _entry(seen: ExperimentView) -> str:
    origin = f"from {seen.parent}: {described(seen.change)}" if seen.parent else "the start"
    lines = [f"{seen.number}. {origin}. Outcome: {seen.outcome or 'not known yet'}."]
    lines += [f"Hypothesis: {seen.hypothesis}"] * bool(seen.parent)
    if found := seen.provisional:
        scores = ", ".join(f"{level} {share:.1%}" for level, share in found.accuracy.items())
        lines.append(f"Verdict: {found.verdict}. {scores}.")
        lines += [f"{o.kind.capitalize()} on {o.level}. {o.text}" for o in found.diagnosis]
    if cost := seen.cost:
        size, work = units.size(cost.notebook_bytes), units.count(cost.read_operations)
        lines.append(f"Notebook {size}, read operations {work}.")
    return "\n   ".join([*lines, *[seen.detail[:500]] * bool(seen.detail)])


def brief(context: ProposerContext, reply: bool = True) -> str:
    """Without `reply`, the form of the answer is left to a schema."""
    gate, best = context.gate, context.best
    levels = [f"- {x.name}, {x.length} tokens. {x.description}" for x in gate.levels if x.gates]
    shown = {seen.number: seen for seen in (best, *context.history[-RECENT:])}
    choices = [
        f"- {key}: {values}".replace("None", "null") for key, values in options(context).items()
    ]
    if best.design.shipped_student:
        choices.append("An option of a part applies only to the kinds that have it.")
    own = [x.main.text for x in best.design.own_code.values() if x.main and context.allow_code]
    code = "".join(f"\n\n```python\n{text}```" for text in own)
    plateau = f"{context.stale} experiments have brought no new best. Try another direction."
    sections = {
        "Task": AIM,
        f"The gate: {gate.name}": "\n".join(levels),
        "The researcher's idea": context.idea,
        "Experiments": "\n".join(_entry(shown[number]) for number in sorted(shown)),
        f"The best: experiment {best.number}": f"```yaml\n{as_yaml(best.design)}```{code}",
        "Its options, with values worth trying": "\n".join(choices),
        "Plateau": plateau * context.plateau,
        "Python": CODE if context.allow_code else "New Python is not allowed.",
        "Reply": REPLY.format(best=best.number) * reply,
    }
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections.items() if text) + "\n"

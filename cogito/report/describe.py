"""Contrasts, probes and a measured reach, in words."""

from collections.abc import Iterator, Sequence

from cogito.report import units
from cogito.report.document import ExamReport, LevelReport, SeedReport
from cogito.specs.results import Contrast, Reach

LACKING = {"twin": "evidence removed", "ablated": "mechanism zeroed"}


def contrasts(seed: SeedReport) -> Iterator[tuple[str, Contrast]]:
    return ((label, found) for key, label in LACKING.items() if (found := getattr(seed, key)))


def added_loss(found: Contrast) -> str:
    return f"{found.added_loss:+z.2f}±{found.added_loss_margin:.2f}"


LOSS_TITLE = "Bits a byte, ± a 95% interval. A token is far if only the book gives its evidence"
LOSS_HEADINGS = ("level", "arm", "seed", "all tokens", "far tokens")


def loss_rows(exam: ExamReport) -> Iterator[tuple[str, ...]]:
    for level in exam.levels:
        for name, seed in ((name, x) for name, arm in level.arms.items() for x in arm.seeds):
            if x := seed.text_loss:
                figures = (
                    f"{x.overall:.3f}±{x.overall_margin:.3f}",
                    f"{x.far:.2f}±{x.far_margin:.2f}",
                )
                yield exam.label(level), name, str(seed.seed), *figures
        if line := level.loss_line:
            yield exam.label(level), "to pass", "", f"≤{line.overall:.3f}", f"≤{line.far:.2f}"


def describe_probes(level: LevelReport, seed: SeedReport) -> Iterator[tuple[str, str]]:
    """A level that scores another's weights would repeat its curves, so it gives only numbers."""
    for name, title in seed.numbers().items():
        if title and (number := getattr(seed, name)) is not None:
            yield title, f"{number:.3g}"
    for name, value in (seed.probes or {}).items():
        if not isinstance(value, dict):
            yield name, f"{value:.2f}"
        elif not level.weights_of:
            yield name, ", ".join(f"{label}: {x:.2f}" for label, x in value.items())
    if seed.cost and seed.cost.notes_touched and "right page opened" in (seed.probes or ()):
        touched = seed.cost.notes_touched
        rate = f"one for {level.length / touched:.3g} book tokens"
        yield "notes touched", f"{units.count(touched)} for each answer token, or {rate}"


def describe_reach(reach: Reach) -> list[tuple[str, str]]:
    if reach.back is None:
        token = "no module of `write` keeps a state for each token"
    else:
        token = f"{reach.limit} tokens" if reach.limit else f"all {reach.probed} tokens probed"
        token = f"a token's state sees {token}"
        token += f", and {reach.ahead} ahead" if reach.ahead else ", and none ahead"
    note = "the notebook has no slots that grow with the book"
    if reach.note:
        first, last = reach.note
        note = f"the middle one sees tokens {first}-{last}, which is {last - first + 1} tokens"
    spans = ", ".join(f"{first}-{last}" for first, last in reach.answer)
    answer = f"tokens {spans} of 0-{reach.length - 1}" if spans else "no token of the book"
    return [("Reach:", token), ("Notes:", note), ("Answer:", f"{answer} can change it")]


BITS = (
    "The floor is the accuracy of the best trick that needs no model. Bits are those of an answer "
    "that the student knows, out of the prize, and `shortcut` is how many such a trick earns."
)
RESULTS = {
    "void": "the level is no evidence, as its audit or the control that should pass it failed",
    "near": "one seed just failed, and no second one has agreed",
    "tied": "as many seeds passed as failed",
}


def legend(levels: Sequence[LevelReport]) -> Iterator[str]:
    """What these levels' results mean, beyond pass and fail."""
    for word, meaning in RESULTS.items():
        if any(word in level.result for level in levels):
            yield f"{word}: {meaning}"
    if any("(" in level.result for level in levels):
        yield "A result in brackets has no say by its pass line."

"""Why a candidate scored as it did. Findings explain a verdict and never change it."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from cogito.analysis.capacity import capacity
from cogito.analysis.results import Evidence, LevelResults
from cogito.config.overrides import flat
from cogito.specs.base import Spec, length_label
from cogito.specs.exam import Exam
from cogito.specs.gate import CANDIDATE, UNCOMPRESSED
from cogito.specs.results import NEAR, Figures

WALL_DROP = 0.15  # between the letters before a wall and those after it
WALL_EDGE = 0.12  # between the two letters on either side of it
LENGTH_LOSS = 0.1  # against the training length
DEPTH_GAP = 0.15  # between the nearest facts and the farthest
LIFT = 0.15  # above the floor, for a score to show that something was learned
LATE = 0.6  # of the budget
FEW_WHOLE = 0.5  # of the answers
SAME = 0.03
NOTABLE_BITS = 1.0


class Finding(Spec):
    kind: str
    size: str
    level: str
    text: str
    axis: str = ""
    bars: tuple[float | None, ...] = ()  # shares from 0 to 1, along the axis


def diagnose(exam: Exam) -> list[Finding]:
    evidence, findings = Evidence(exam), list[Finding]()
    for size in exam.request.sizes:
        rows = [evidence.row(size.name, level) for level in exam.levels.values()]
        scored = {
            row: figures for row in rows if (figures := row.figures()) and not row.level.guessable
        }
        trained = {row: figures for row, figures in scored.items() if not row.level.weights_of}
        for row, figures in trained.items():
            longer = {
                r: f
                for r, f in scored.items()
                if r.level.weights_of == row.level.name and r.level.task == row.level.task
            }
            if row.level.running:
                findings += _training_gap(row, figures)
                findings += _takeoff(row)
                findings += _drift(figures, longer)
            else:
                findings += _wall(row, figures)
                findings += _takeoff(row)
                findings += _length(figures, longer)
        findings += _only_marked(trained)
        findings += _few_whole(trained)
        findings += _compression(trained)
    return [*findings, *_same_score(evidence)]


def _floor(row: LevelResults) -> float:
    return row.audit.floor if row.audit else 0


def _finding(kind: str, row: LevelResults, text: str, **plot: object) -> Finding:
    place = {"kind": kind, "size": row.size, "level": row.level.name, "text": text}
    return Finding.model_validate(place | plot)


def _wall(row: LevelResults, figures: Figures) -> Iterator[Finding]:
    letters = figures.by_letter

    def edge(cut: int) -> float:
        return fmean(letters[max(cut - 2, 0) : cut]) - fmean(letters[cut : cut + 2])

    cuts = range(2, len(letters) - 3)
    if not cuts:
        return
    cut = max(cuts, key=edge)
    before, after = fmean(letters[:cut]), fmean(letters[cut:])
    clean = min(letters[:cut]) > (before + after) / 2
    if before - after < WALL_DROP or edge(cut) < WALL_EDGE or not clean:
        return
    text = f"Letters 1-{cut} are {before:.0%} right, and the rest {after:.0%}."
    wiring = row.evidence.exam.wiring
    if wiring and wiring.reach.limit and row.audit:
        reach, lead = wiring.reach.limit, row.audit.question_tokens
        text += f" The measured reach of {reach} tokens covers the marker, the key and "
        text += f"{reach - lead} letters"
        if reach - lead - 2 <= cut <= reach + 2:
            text += ", so the wall stands where the reach ends. Try a wider one."
        else:
            text += ", which does not explain it."
    elif wiring:
        text += " No limit of reach was measured."
    yield _finding("wall", row, text, axis="by letter", bars=letters)


def _takeoff(row: LevelResults) -> Iterator[Finding]:
    result = row.median(CANDIDATE)
    if not result or result.trial.chosen is None:
        return
    chosen, budget = result.trial.tries[result.trial.chosen], row.level.recipe.steps
    plot = {"axis": "by step", "bars": [point.accuracy for point in chosen.curve]}
    step = next((p.step for p in chosen.curve if p.accuracy > _floor(row) + LIFT), None)
    if step is None:
        text = f"In {chosen.steps} steps it never rose {100 * LIFT:.0f} points above the floor "
        text += f"of {_floor(row):.0%}, even on the shortest books."
        yield _finding("no takeoff", row, text, **plot)
    elif step > max(LATE * budget, chosen.curve[0].step):
        text = f"It left the floor only at step {step}, of a budget of {budget}. Seeds may differ."
        yield _finding("late takeoff", row, text, **plot)


def _length(trained: Figures, longer: dict[LevelResults, Figures]) -> Iterator[Finding]:
    """Judged at the first length that has lost accuracy, where the pattern is still visible."""
    for row, figures in sorted(longer.items(), key=lambda item: item[0].level.length):
        depths = [depth for depth in figures.by_depth if depth is not None]
        bounds = [bound for bound in figures.intervals.by_depth if bound is not None]
        if figures.intervals.accuracy[1] > trained.accuracy - LENGTH_LOSS or len(depths) < 2:
            continue
        text = f"At {length_label(row.level.length)} tokens it falls from "
        text += f"{trained.accuracy:.0%} to {figures.accuracy:.0%}"
        own, cost = flat(row.evidence.exam.request.design), row.cost()
        by_content = " Try reading by content." * (own.get("address") == "position")
        half = len(depths) // 2
        far, near = fmean(depths[:half]), fmean(depths[-half:])
        plot = {"axis": "by depth, far to near", "bars": figures.by_depth}
        if near - far > DEPTH_GAP and min(b[1] for b in bounds[:half]) < max(depths[-half:]):
            text += f", far facts first ({far:.0%} against {near:.0%}).{by_content}"
            yield _finding("forgetting", row, text, **plot)
        elif figures.intervals.accuracy[0] <= _floor(row):
            text += ", the floor. Score shorter books to see which facts go first."
            yield _finding("collapse", row, text, **plot)
        elif far - near > DEPTH_GAP and min(b[1] for b in bounds[-half:]) < max(depths[:half]):
            text += f", late facts first ({near:.0%} against {far:.0%}).{by_content}"
            yield _finding("forgetting", row, text, **plot)
        elif cost and cost.bytes_per_token <= 0:
            text += ", at all depths alike. Its notebook does not grow with the book."
            yield _finding("decline", row, text, **plot)
        else:
            text += ", at all depths alike, while its notebook grows."
            if own.get("read.kind") == "dense":
                text += " A top-k read would show whether the added notes dilute it."
            yield _finding("dilution", row, text, **plot)
        return


def _training_gap(row: LevelResults, figures: Figures) -> Iterator[Finding]:
    if figures.parallel is not None and figures.parallel > figures.intervals.accuracy[1] + SAME:
        text = (
            f"It scores {figures.parallel:.0%} in the parallel passes that it trained on, and "
            f"{figures.accuracy:.0%} token by token."
        )
        text += " Try training through time." * (
            row.evidence.exam.request.design.shipped_student == "ict"
        )
        yield _finding("training gap", row, text, axis="by position", bars=figures.by_letter)


def _drift(trained: Figures, longer: dict[LevelResults, Figures]) -> Iterator[Finding]:
    for row, figures in sorted(longer.items(), key=lambda item: item[0].level.length):
        if figures.intervals.accuracy[1] > trained.accuracy - LENGTH_LOSS or not row.audit:
            continue
        places, length = figures.by_letter, row.level.length
        half = (trained.accuracy + row.audit.chance) / 2
        lost = next((i for i, share in enumerate(places) if share < half), None)
        text = f"At {length_label(length)} tokens it falls from {trained.accuracy:.0%} to "
        text += f"{figures.accuracy:.0%}, and "
        place = None if lost is None else 1 + lost * (length - 1) // len(places)
        text += f"half is lost by position {place}. " if place else f"ends at {places[-1]:.0%}. "
        text += f"It trained on {row.trained.level.length} tokens."
        yield _finding("drift", row, text, axis="by position", bars=places)
        return


def _only_marked(trained: dict[LevelResults, Figures]) -> Iterator[Finding]:
    """It passes every level whose facts are marked, and fails the one where nothing is."""
    marked = [row for row in trained if row.level.gates and not row.level.capacity]
    if not marked or any(row.standing(CANDIDATE) != "passed" for row in marked):
        return
    for row, figures in trained.items():
        kept = capacity(row.evidence, row.size, CANDIDATE)
        if row.level.capacity and row.level.gates and kept and row.standing(CANDIDATE) == "failed":
            text = (
                f"It finds facts behind a marker, and quotes {figures.accuracy:.0%} of an unmarked "
                f"book. When it cannot know what will be asked, it keeps {kept.bits:,.0f} bits."
            )
            bars = [load.accuracy for load in kept.loads]
            yield _finding("keeps only what is marked", row, text, axis="by load", bars=bars)


def _few_whole(trained: dict[LevelResults, Figures]) -> Iterator[Finding]:
    """On the level where the gap is widest."""
    gaps = {
        row: figures.accuracy - figures.exact
        for row, figures in trained.items()
        if row.audit and not row.level.running
        if figures.accuracy >= row.audit.pass_line - NEAR and figures.exact < FEW_WHOLE
    }
    if gaps:
        figures = trained[row := max(gaps, key=gaps.__getitem__)]
        text = f"{figures.accuracy:.0%} of its letters are right, and {figures.exact:.0%} of its "
        text += "answers. What it keeps is blurred or cut short."
        plot = {"axis": "by letter", "bars": figures.by_letter}
        yield _finding("gets letters, but few whole answers", row, text, **plot)


def _compression(trained: dict[LevelResults, Figures]) -> Iterator[Finding]:
    losses = [
        (control.bits - figures.bits, figures.bits, control.bits, row)
        for row, figures in trained.items()
        if (control := row.figures(UNCOMPRESSED))
        and figures.intervals.bits[1] < control.intervals.bits[0]
    ]
    if losses and (worst := max(losses, key=lambda loss: loss[0]))[0] >= NOTABLE_BITS:
        lost, own, full, row = worst
        text = (
            f"It costs {lost:.1f} bits here, its most: {own:.1f} against {full:.1f} uncompressed."
        )
        yield _finding("compression", row, text)


def _same_score(evidence: Evidence) -> Iterator[Finding]:
    """A partial score that size or length does not move."""
    by_task = defaultdict(list)
    for row in evidence.rows:
        if not row.level.weights_of and (figures := row.figures()):
            by_task[row.level.task.identity].append((row, figures.accuracy))
    for group in by_task.values():
        scores = [score for _, score in group]
        partial = all(
            r.audit and _floor(r) + LIFT < score < r.audit.pass_line for r, score in group
        )
        varied = len({(row.size, row.level.length) for row, _ in group}) > 1
        if varied and partial and max(scores) - min(scores) <= SAME:
            where = ", ".join(row.label for row, _ in group)
            text = f"It scores {fmean(scores):.0%} on {where} alike."
            yield _finding("same score", group[0][0], text, axis="by level", bars=scores)

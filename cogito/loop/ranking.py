"""When one design is better than another, and what a proposer may know of an exam."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from cogito.analysis.capacity import capacity
from cogito.analysis.diagnosis import diagnose
from cogito.analysis.results import Evidence, LevelResults
from cogito.specs.exam import VERDICTS, Exam
from cogito.specs.gate import CANDIDATE
from cogito.specs.loop import Observation, Provisional
from cogito.specs.results import CHEAPER, DEARER, LEAST_LEAD, Cost, Gap
from cogito.stats import paired

CURVE_POINTS = 6


Pairs = list[tuple[LevelResults, LevelResults]]  # the old design's, and the new one's


def ladder(exam: Exam) -> list[LevelResults]:
    """The gating levels up to the first that was failed. Later ones may or may not have run.

    An exam that began further up, and ended there, has only the levels that it sat.
    """
    rows = sorted(Evidence(exam).gating, key=lambda row: row.level.role != "basic")
    if exam.request.hasty or any(row.failed for row in rows):
        rows = [row for row in rows if row.results(CANDIDATE)] or rows
    passes = [row.standing(CANDIDATE) == "passed" for row in rows]
    return rows if all(passes) else rows[: passes.index(False) + 1]


def _shared(old: Exam | None, new: Exam) -> Pairs:
    """The levels that both reached and that count."""
    theirs = {row.label: row for row in (ladder(old) if old else [])}
    pairs = ((theirs[row.label], row) for row in ladder(new) if row.label in theirs)
    return [(a, b) for a, b in pairs if a.counts or b.counts]


def _gained(pairs: Pairs) -> Pairs:
    """The level that only the new design passes."""
    return [(a, b) for a, b in pairs if a.standing(CANDIDATE) != b.standing(CANDIDATE) == "passed"]


def _apart(pairs: Pairs) -> bool:
    """Is the new design's worst seed above the old one's best, and its mean by a real lead?"""

    def by_seed(rows: Iterable[LevelResults]) -> list[float]:
        scores = defaultdict(list)
        for result in (result for row in rows for result in row.decided(CANDIDATE)):
            scores[result.key.seed].append(result.figures.accuracy if result.figures else 0)
        return list(map(fmean, scores.values())) or [0]

    old, new = by_seed(a for a, _ in pairs), by_seed(b for _, b in pairs)
    return min(new) > max(old) and fmean(new) - fmean(old) > LEAST_LEAD


def gap(old: Exam | None, new: Exam) -> Gap | None:
    """The new design's lead."""
    return paired([(a.scored(CANDIDATE), b.scored(CANDIDATE)) for a, b in _shared(old, new)])


def _height(row: LevelResults) -> float:
    """How far the candidate's mean is from the floor to 100%."""
    assert row.audit
    mean = fmean(figures.accuracy for figures in row.scored(CANDIDATE).values())
    return max(0, mean - row.audit.floor) / max(1 - row.audit.floor, 1e-9)


def heights(exam: Exam) -> dict[str, float]:
    """By gating level that is trained, at the smallest size."""
    rows = (row for row in Evidence(exam).gating[::-1] if not row.level.weights_of)
    return {row.level.name: _height(row) for row in rows if row.scored(CANDIDATE)}


def passed(exam: Exam) -> set[str]:
    """The gating levels that count, and that the candidate passed."""
    gating = Evidence(exam).gating
    return {row.label for row in gating if row.counts and row.standing(CANDIDATE) == "passed"}


def lost(old: Exam | None, new: Exam) -> list[str]:
    """Levels that the old design passed, and that the new one sat and did not pass."""
    kept = passed(old) if old else set()
    rows = (row for row in Evidence(new).rows if row.label in kept)
    return [row.label for row in rows if row.standing(CANDIDATE) in ("failed", "tied")]


def scored_cost(exam: Exam) -> Cost | None:
    """At the longest gating level, as the candidate was scored there."""
    request = exam.request
    return Evidence(exam).row(request.sizes[-1].name, request.gate.longest).cost()


def outranks(old: Exam | None, new: Exam) -> bool:
    """Has it the higher verdict? `inconclusive` is higher only by passing a further level."""
    assert new.verdict
    old_name = old.verdict.name if old and old.verdict else "invalid"
    if VERDICTS.index(new.verdict.name) <= VERDICTS.index(old_name):
        return False
    further = passed(new) - (passed(old) if old else set())
    return bool(further) or new.verdict.name in ("promising", "scale up")


def advantage(old: Exam | None, new: Exam) -> str | None:
    """Why the new design is better, if it is by more than noise."""
    assert new.verdict
    name, old_name = new.verdict.name, old.verdict.name if old and old.verdict else "invalid"
    if name == "invalid" or VERDICTS.index(name) < VERDICTS.index(old_name) or lost(old, new):
        return None
    lead, pairs = gap(old, new), _shared(old, new)
    if outranks(old, new):
        sure = not (gained := _gained(pairs)) or _apart(gained)
        return "its verdict is higher" + (f", at {lead}" if lead else "") if sure else None
    if not (old and lead):
        return None
    shares, top = _cost_shares(old, new), name == "scale up"
    dearer = max(shares) > DEARER
    if lead.wins and _apart(pairs) and not (top and dearer):
        return f"it leads by {lead}"
    if top and min(shares) <= CHEAPER and not dearer and lead.mean >= -LEAST_LEAD:
        return (
            f"it has {shares[0]:.0%} of the bytes and {shares[1]:.0%} of the read cost, at {lead}"
        )
    return None


def seems_better(old: Exam | None, new: Exam) -> bool:
    """Is it worth a confirmation?"""
    return outranks(old, new) or bool(advantage(old, new))


def promise(exam: Exam) -> tuple[float, ...]:
    """Orders challengers: by verdict, then by cheapness at `scale up`, then by accuracy."""
    assert exam.verdict
    cost = scored_cost(exam) if exam.verdict.name == "scale up" else None
    dearness = cost.notebook_bytes * cost.read_operations if cost else 0
    progress = sum(_height(row) for row in ladder(exam) if row.audit and row.scored(CANDIDATE))
    return VERDICTS.index(exam.verdict.name), -dearness, progress


def _cost_shares(old: Exam, new: Exam) -> list[float]:
    if not ((old_cost := scored_cost(old)) and (new_cost := scored_cost(new))):
        return [1, 1]
    return cost_shares(old_cost, new_cost)


def cost_shares(old: Cost, new: Cost) -> list[float]:
    figures = ("notebook_bytes", "read_operations")
    return [(getattr(new, x) + 1) / (getattr(old, x) + 1) for x in figures]


def hopeless(old: Exam, new: Exam, seeds: int) -> bool:
    """Is it clear from the seeds so far that, on this many, the new design will not be better?"""
    kept, pairs = passed(old), _shared(old, new)
    for row in (row for row in Evidence(new).gating if row.label in kept):
        if 2 * (len(row.decided(CANDIDATE)) - row.passes(CANDIDATE)) >= seeds:
            return True
    if len(kept) == len(Evidence(old).gating) and min(_cost_shares(old, new)) <= CHEAPER:
        return False
    gained = _gained(pairs)
    return not (_apart(gained or pairs) or (outranks(old, new) and not gained))


def provisional(exam: Exam, parent: Exam | None) -> Provisional:
    assert exam.verdict and exam.request.provisional
    rows, accuracy, closed = ladder(exam), {}, []
    for row in rows:
        if row.audit and (scores := [f.accuracy for f in row.scored(CANDIDATE).values()]):
            accuracy[row.label] = fmean(scores)
            closed.append(_height(row))
    kept = capacity(Evidence(exam), exam.request.sizes[-1].name, CANDIDATE)
    reached = {row.level.name for row in rows}
    reasons, last = exam.verdict.reasons, rows[-1]
    if last.failed and exam.verdict.name == "inconclusive":
        reasons = (f"It sat {last.label} first, and failed: {last.described(CANDIDATE)}.",)
    elif len(rows) < len(Evidence(exam).gating) and last.standing(CANDIDATE) == "passed":
        reasons = (f"It passed {last.label}, but at its cost it could not be the best.",)
    return Provisional(
        verdict=exam.verdict.name,
        reasons=reasons,
        accuracy=accuracy,
        failed=None if rows[-1].standing(CANDIDATE) == "passed" else rows[-1].label,
        progress=sum(closed) / len(Evidence(exam).gating),
        diagnosis=tuple(
            Observation(kind=finding.kind, level=finding.level, text=finding.text)
            for finding in diagnose(exam)
            if finding.level in reached
        ),
        against_parent=gap(parent, exam),
        capacity=kept.bits if kept else None,
        curves={row.label: text for row in rows if (text := _curve(row))},
    )


def _curve(row: LevelResults) -> str:
    """A few of the chosen try's looks, each as step:length:accuracy."""
    result = row.median(CANDIDATE)
    if row.level.weights_of or not result or result.trial.chosen is None:
        return ""
    curve = result.trial.tries[result.trial.chosen].curve
    points = curve[::-1][:: -(-len(curve) // CURVE_POINTS) or 1][::-1]
    return " ".join(f"{x.step}:{x.length}:{x.accuracy:.0%}" for x in points)

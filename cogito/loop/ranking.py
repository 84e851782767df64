"""When one design is better than another, and what a proposer may know of an exam."""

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


def ladder(exam: Exam) -> list[LevelResults]:
    """The gating levels up to the first that was failed. Later ones may or may not have run."""
    rows = sorted(Evidence(exam).gating, key=lambda row: row.level.role != "basic")
    passes = [row.standing(CANDIDATE) == "passed" for row in rows]
    return rows if all(passes) else rows[: passes.index(False) + 1]


def gap(old: Exam | None, new: Exam) -> Gap | None:
    """The new design's lead, on the levels that both reached and that count."""
    pairs = zip(ladder(old) if old else [], ladder(new), strict=False)
    counted = [(a, b) for a, b in pairs if a.counts or b.counts]
    return paired([(a.scored(CANDIDATE), b.scored(CANDIDATE)) for a, b in counted])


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
    lead = gap(old, new)
    if outranks(old, new):
        return "its verdict is higher" + (f", at {lead}" if lead else "")
    if not (old and lead):
        return None
    shares = [1.0]
    if (old_cost := scored_cost(old)) and (new_cost := scored_cost(new)):
        shares = [
            (getattr(new_cost, figure) + 1) / (getattr(old_cost, figure) + 1)
            for figure in ("notebook_bytes", "read_operations")
        ]
    dearer, top = max(shares) > DEARER, name == "scale up"
    if lead.wins and not (top and dearer):
        return f"it leads by {lead}"
    if top and min(shares) <= CHEAPER and not dearer and lead.mean >= -LEAST_LEAD:
        return (
            f"it has {shares[0]:.0%} of the bytes and {shares[1]:.0%} of the read cost, at {lead}"
        )
    return None


def provisional(exam: Exam, parent: Exam | None) -> Provisional:
    assert exam.verdict and exam.request.provisional
    rows, accuracy, closed = ladder(exam), {}, []
    for row in rows:
        if row.audit and (scores := [f.accuracy for f in row.scored(CANDIDATE).values()]):
            accuracy[row.label] = fmean(scores)
            closed.append(max(0, fmean(scores) - row.audit.floor) / (1 - row.audit.floor))
    kept = capacity(Evidence(exam), exam.request.sizes[-1].name, CANDIDATE)
    reached = {row.level.name for row in rows}
    return Provisional(
        verdict=exam.verdict.name,
        reasons=exam.verdict.reasons,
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

"""When one design is better than another, and what a proposer may know of an exam."""

from statistics import fmean

from cogito.exam.diagnosis import diagnose
from cogito.exam.evidence import Evidence, Rung
from cogito.exam.pairing import paired
from cogito.specs.exam import VERDICTS, Exam
from cogito.specs.gate import CANDIDATE
from cogito.specs.loop import Observation, Provisional
from cogito.specs.results import CHEAPER, DEARER, LEAST_LEAD, Cost, Gap


def ladder(exam: Exam) -> list[Rung]:
    """The gating levels up to the first that was failed. Later ones may or may not have run."""
    rungs = [rung for rung in Evidence(exam).rungs if rung.level.gates]
    rungs.sort(key=lambda rung: rung.level.role != "basic")
    passes = [rung.standing(CANDIDATE) == "passed" for rung in rungs]
    return rungs if all(passes) else rungs[: passes.index(False) + 1]


def gap(old: Exam | None, new: Exam) -> Gap | None:
    """The new design's lead, on the levels that both reached and that count."""
    pairs = zip(ladder(old) if old else [], ladder(new), strict=False)
    counted = [(a, b) for a, b in pairs if a.counts or b.counts]
    return paired([(a.scored(CANDIDATE), b.scored(CANDIDATE)) for a, b in counted])


def passed(exam: Exam) -> set[str]:
    """The gating levels that count, and that the candidate passed."""
    gating = (rung for rung in Evidence(exam).rungs if rung.level.gates)
    return {rung.label for rung in gating if rung.counts and rung.standing(CANDIDATE) == "passed"}


def lost(old: Exam | None, new: Exam) -> list[str]:
    """Levels that the old design passed, and that the new one sat and did not pass."""
    kept = passed(old) if old else set()
    rungs = (rung for rung in Evidence(new).rungs if rung.label in kept)
    return [rung.label for rung in rungs if rung.standing(CANDIDATE) in ("failed", "tied")]


def scored_cost(exam: Exam) -> Cost | None:
    """At the longest gating level, as the candidate was scored there."""
    request = exam.request
    result = Evidence(exam).rung(request.sizes[-1].name, request.gate.longest).median(CANDIDATE)
    return result.score.cost if result and result.score else None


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
    rungs, accuracy, closed = ladder(exam), {}, []
    for rung in rungs:
        if rung.audit and (scores := [f.accuracy for f in rung.scored(CANDIDATE).values()]):
            accuracy[rung.label] = fmean(scores)
            closed.append(max(0, fmean(scores) - rung.audit.floor) / (1 - rung.audit.floor))
    reached = {rung.level.name for rung in rungs}
    return Provisional(
        verdict=exam.verdict.name,
        reasons=exam.verdict.reasons,
        accuracy=accuracy,
        failed=None if rungs[-1].standing(CANDIDATE) == "passed" else rungs[-1].label,
        progress=sum(closed) / sum(rung.level.gates for rung in Evidence(exam).rungs),
        diagnosis=tuple(
            Observation(kind=finding.kind, level=finding.level, text=finding.text)
            for finding in diagnose(exam)
            if finding.level in reached
        ),
        against_parent=gap(parent, exam),
    )

"""When one design is better than another, and what a proposer may know of an exam."""

from statistics import fmean

from cogito.exam.diagnosis import diagnose
from cogito.exam.evidence import Evidence, Rung
from cogito.exam.pairing import paired
from cogito.specs.exam import Exam
from cogito.specs.gate import CANDIDATE
from cogito.specs.loop import Observation, Provisional
from cogito.specs.results import LEAST_LEAD, Cost, Gap

RANKS = {"invalid": 0, "not ready": 1, "inconclusive": 1, "promising": 2, "scale up": 3}
# Of two designs that both earn `scale up`, one is cheaper if a cost is at most this share.
CHEAPER = 0.9
# And dearer if a cost is above this share.
DEARER = 1.02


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


def advantage(
    old: Exam | None, new: Exam, old_cost: Cost | None, new_cost: Cost | None
) -> str | None:
    """Why the new design is better, if it is by more than noise."""
    assert new.verdict
    lead, rank = gap(old, new), RANKS[new.verdict.name]
    old_rank = RANKS[old.verdict.name] if old and old.verdict else 0
    if not rank or rank < old_rank:
        return None
    if lead is None:
        better = rank > max(old_rank, RANKS["not ready"])
        return "it passes the basic levels, where the other has no score" if better else None
    shares = [1.0]
    if old_cost and new_cost:
        shares = [
            (getattr(new_cost, name) + 1) / (getattr(old_cost, name) + 1)
            for name in ("notebook_bytes", "read_operations")
        ]
    dearer, top = max(shares) > DEARER, RANKS["scale up"]
    if lead.wins and not (old_rank == top and dearer):
        return f"it leads by {lead}"
    if rank == top and min(shares) <= CHEAPER and not dearer and lead.mean >= -LEAST_LEAD:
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

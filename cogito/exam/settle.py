"""When an exam may stop early."""

from cogito.exam.evidence import Evidence, Rung
from cogito.exam.verdict import invalidating
from cogito.specs.exam import Exam, Seat
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import ACCIDENTS


def settled(exam: Exam) -> bool:
    """Is there nothing left to learn about the verdict, or about what to fix first?

    That is so once the ladder is complete up to a level that the candidate failed. A basic level
    that is spoilt settles it too, unless another basic level may yet be failed.
    """
    evidence = Evidence(exam)
    if any(invalidating(evidence)):
        return True
    waiting = [seat for seat in exam.request.seats if _awaited(evidence, seat)]
    gating = [r for r in evidence.rungs if r.level.gates and r.level.name in exam.request.levels]
    basic = [rung for rung in gating if rung.level.role == "basic"]

    def open_arms(rung: Rung) -> set[str]:
        return {seat.arm for seat in waiting if seat[:2] == (rung.size, rung.level.name)}

    def may_be_failed(rung: Rung) -> bool:
        if CANDIDATE in open_arms(rung):
            return True
        return rung.standing(CANDIDATE) == "failed" and bool(open_arms(rung))

    if any(map(_spoilt, basic)) and not any(map(may_be_failed, basic)):
        return True
    for rung in sorted(gating, key=lambda rung: rung not in basic):
        if open_arms(rung):
            return False
        if rung.failed:
            return True
    return False


def _awaited(evidence: Evidence, seat: Seat) -> bool:
    """It has no result, and the weights that it needs exist or may still come."""
    if seat in evidence.results:
        return False
    if not (needs := evidence.exam.request.gate.level(seat.level).needs):
        return True
    parent = seat._replace(level=needs)
    if result := evidence.results.get(parent):
        return result.trial.weights is not None
    return _awaited(evidence, parent)


def _spoilt(rung: Rung) -> bool:
    """Whatever else comes in, this level cannot be evidence of a pass."""
    accident = any(result.outcome in ACCIDENTS for result in rung.results(CANDIDATE))
    return accident or rung.unlearned

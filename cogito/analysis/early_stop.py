"""When an exam may stop early."""

from cogito.analysis.results import Evidence, LevelResults
from cogito.analysis.seeds import wanted_keys
from cogito.analysis.verdict import invalidating
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.gate import CANDIDATE, Level
from cogito.specs.results import ACCIDENTS, Audit


def settled(exam: Exam) -> bool:
    """Is there nothing left to learn about the verdict, or about what to fix first?

    That is so once the ladder is complete up to a level that the candidate failed. A basic level
    that is spoilt settles it too, unless another basic level may yet be failed.
    """
    evidence = Evidence(exam)
    if any(invalidating(evidence)):
        return True
    waiting = [key for key in wanted_keys(exam) if evidence.awaits(key)]
    gating = [r for r in evidence.rows if r.level.gates and r.level.name in exam.request.levels]
    basic = [row for row in gating if row.level.role == "basic"]

    def open_arms(row: LevelResults) -> set[str]:
        return {key.arm for key in waiting if key[:2] == (row.size, row.level.name)}

    def may_be_failed(row: LevelResults) -> bool:
        if CANDIDATE in open_arms(row):
            return True
        return row.standing(CANDIDATE) == "failed" and bool(open_arms(row))

    if any(map(_spoilt, basic)) and not any(map(may_be_failed, basic)):
        return True
    for row in sorted(gating, key=lambda row: row not in basic):
        if open_arms(row):
            return False
        if row.failed:
            return True
    return False


def owed(exam: Exam) -> list[TrialKey]:
    """The trials that give the candidate's capacity, which stands under every final verdict."""
    request, evidence = exam.request, Evidence(exam)
    own = [result for result in exam.results if result.key.arm == CANDIDATE]
    if any(invalidating(evidence)) or any(result.outcome in ACCIDENTS for result in own):
        return []
    if request.provisional or not (level := request.gate.loaded):
        return []
    names = [x.name for x in request.gate.lineage(level)] * (level.name in request.levels)
    keys = (key for key in request.keys if key.arm == CANDIDATE and key.level in names)
    return [key for key in keys if key.seed == request.seeds[0] and evidence.awaits(key)]


def _spoilt(row: LevelResults) -> bool:
    """Whatever else comes in, this level cannot be evidence of a pass."""
    accident = any(result.outcome in ACCIDENTS for result in row.results(CANDIDATE))
    return accident or row.unlearned


def out_of_reach(level: Level, audit: Audit) -> float | None:
    """The accuracy at which a hasty trial is given up, from half of its budget on.

    Only where load is measured do curves rise steadily. Elsewhere they lie flat and then jump.
    """
    return (audit.chance + audit.pass_line) / 2 if level.capacity else None

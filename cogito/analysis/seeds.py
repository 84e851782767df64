"""Which trials an exam needs, given its results: seeds are added until two agree."""

from cogito.analysis.frontier import rival_keys
from cogito.analysis.results import Evidence, LevelResults
from cogito.analysis.rules import Baseline, all_rulings, at_ceiling, lead
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import ACCIDENTS


def wanted_keys(exam: Exam) -> list[TrialKey]:
    """Whether a seed is added rests only on earlier seeds, so it is the same in any order."""
    request, gate = exam.request, exam.request.gate
    keys, seeds = request.keys + rival_keys(exam, request.seeds), request.every_seed
    arms = [arm for arm in gate.repeating if arm in request.arms]
    for count in range(len(request.seeds), len(seeds)):
        known = set(keys)
        evidence = Evidence(exam.evolve(results=tuple(r for r in exam.results if r.key in known)))
        needed, hopeful = set[tuple[str, str]](), _hopeful(evidence, count)
        hopeful = hopeful and not (request.rivals and any(map(evidence.awaits, keys)))
        for row in evidence.gating:
            sat = [key for key in keys if key[:2] == (row.size, row.level.name) and key.arm in arms]
            if sat and _in_doubt(row, sat, hopeful, count):
                needed |= {(row.size, level.name) for level in gate.lineage(row.level)}
        if needed and request.rivals:
            assert gate.loaded
            needed |= {(request.sizes[-1].name, level.name) for level in gate.lineage(gate.loaded)}
        keys = keys + [
            TrialKey(size.name, level, seeds[count], arm)
            for size in request.sizes
            for level in request.levels
            for arm in arms
            if (size.name, level) in needed and not request.capped(gate.level(level), arm)
        ]
        keys += [x for x in rival_keys(exam, seeds[: count + 1]) if needed and x not in keys]
    return keys


def _hopeful(evidence: Evidence, count: int) -> bool:
    """May it yet earn `scale up`? A lead over a baseline that two seeds blur is left to a third."""
    rows = evidence.gating
    if any(row.void or row.standing(CANDIDATE) in ("failed", "missing") for row in rows):
        return False
    for size in (size.name for size in evidence.sizes):
        if at_ceiling(evidence, size) and not ((gap := lead(evidence, size)) and gap.wins):
            return False
    rulings = all_rulings(evidence, but=Baseline if count > 1 else None)
    return evidence.exam.request.whole and all(x.status != "fails" for x in rulings)


def _in_doubt(row: LevelResults, sat: list[TrialKey], hopeful: bool, count: int) -> bool:
    evidence = row.evidence
    results = [evidence.results[key] for key in sat if key in evidence.results]
    if row.void or any(map(evidence.awaits, sat)) or any(r.outcome in ACCIDENTS for r in results):
        return False
    if any(row.standing(arm) in ("tied", "unconfirmed") for arm in evidence.gate.repeating):
        return True
    blurred = count > 1 and any(x.status != "passes" for x in Baseline().rulings(evidence))
    return hopeful and (row.passes(CANDIDATE) < 2 or blurred)

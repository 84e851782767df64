"""The verdict: a pure function of an exam's stored results and its gate's rules."""

from collections.abc import Iterator
from typing import NamedTuple

from cogito.analysis.results import Evidence, LevelResults
from cogito.analysis.rules import Ruling, all_rulings
from cogito.specs.exam import Exam, Verdict, VerdictName
from cogito.specs.gate import CANDIDATE, NO_MEMORY


class Violation(NamedTuple):
    reason: str
    mend: str


def judge(exam: Exam) -> Verdict:
    """The first row that applies."""
    evidence = Evidence(exam)
    gating, rulings = evidence.gating, all_rulings(evidence)
    basic = [row for row in gating if row.level.role == "basic"]

    def ruled(status: str) -> list[Violation]:
        return [Violation(x.reason, x.mend) for x in rulings if x.status == status]

    if found := list(invalidating(evidence)):
        return _verdict("invalid", found)
    if found := [_failure(row) for row in basic if row.failed]:
        return _verdict("not ready", found)
    if found := [gap for row in basic if (gap := _gap(row))]:
        return _verdict("inconclusive", found)
    if found := [_failure(row) for row in gating if row.failed] + ruled("fails"):
        return _verdict("promising", found, *_passed(evidence))
    if found := [gap for row in gating if (gap := _gap(row))] + ruled("lacks evidence"):
        return _verdict("inconclusive", found)
    return _scale_up(evidence, rulings)


def _passed(evidence: Evidence) -> Iterator[str]:
    passed = [x for x in evidence.gating if x.counts and x.standing(CANDIDATE) == "passed"]
    yield f"The basic levels pass: {_labels([x for x in passed if x.level.role == 'basic'])}."
    for name in dict.fromkeys(row.level.group for row in passed if row.level.group):
        if set(rows := [row for row in evidence.gating if row.level.group == name]) <= set(passed):
            yield f"It passes {name}: {_labels(rows)}."


def _labels(rows: list[LevelResults]) -> str:
    return ", ".join(row.label for row in rows)


def _verdict(name: VerdictName, found: list[Violation], *more: str) -> Verdict:
    reasons = dict.fromkeys([*(violation.reason for violation in found), *more])
    return Verdict(name=name, reasons=tuple(reasons), next_step=found[0].mend)


def invalidating(evidence: Evidence) -> Iterator[Violation]:
    for row in evidence.rows:
        for result, found in row.leaks:
            assert row.audit
            twin = " with the evidence removed" * (result.key.arm != NO_MEMORY)
            limit = "the most that is put down to guessing" if row.audit.guessed else "chance"
            yield Violation(
                f"{row.label} leaks: {result.key.arm} scored {found.accuracy:.1%}{twin} on seed "
                f"{result.key.seed}, and {limit} is {row.audit.blind:.1%}.",
                f"Mend the task, so that its {'filler' if twin else 'question'} says nothing about "
                "its answer.",
            )
    for result in evidence.exam.results:
        if result.outcome == "unsound":
            yield Violation(
                f"{result.key.arm} failed an integrity check: {result.detail}.",
                "Mend the student, and run `cogito check` on it until it passes.",
            )


def _failure(row: LevelResults) -> Violation:
    diverged = all(result.outcome == "diverged" for result in row.decided(CANDIDATE))
    advice = "Lower step_scale." if diverged else row.level.description
    reason = f"{row.label} is failed: {row.described(CANDIDATE)}."
    fixed = (
        cost := row.cost()
    ) and cost.bytes_per_token * row.level.length < 0.01 * cost.notebook_bytes
    if fixed and row.level.role != "basic" and row.evidence.gate.name == "quick":
        mend = "A state of fixed size cannot keep the whole of a long book. To set it against the "
        return Violation(reason, mend + "standard layers with as much state, use --gate recall.")
    return Violation(reason, f"Fix {row.label} first. {advice}".strip())


def _gap(row: LevelResults) -> Violation | None:
    """Why a level is no evidence of a pass, if it is not."""
    trained = row.trained
    if row.audit and row.audit.faults:
        reason = f"{row.label} does not count: {row.audit.faults[0]}."
        return Violation(reason, "Mend the level until `cogito audit` passes.")
    if row.unlearned:
        failures = (
            f"{a} failed {trained.label}, with {trained.described(a)}" for a in row.witnessed
        )
        return Violation(
            f"{row.label} does not count: {'; '.join(failures)}.",
            f"Give {trained.level.name} a larger budget in the gate, or use a larger size.",
        )
    for arm in row.missing:
        for result in row.results(arm):
            if not result.figures:
                ending = result.outcome.replace("out of memory", "ran out of memory")
                detail = f": {result.detail}" if result.detail else "."
                return Violation(
                    f"On {row.label}, {arm} {ending}{detail}",
                    "Mend the cause, then run the same command again. Finished trials are kept.",
                )
    if row.missing:
        return Violation(
            f"{row.label} was not run for {', '.join(row.missing)}.",
            "Run the whole gate, at the sizes that it requires. Finished trials are reused.",
        )
    deciding = [] if row.counts else [(arm, trained) for arm in row.witnessed]
    for arm, tied in (*deciding, (CANDIDATE, row)):
        if tied.standing(arm) == "tied":
            return Violation(
                f"On {tied.label}, the seeds of {arm} are tied: {tied.described(arm)}.",
                f"Break the tie with --seeds {len(tied.results(arm)) + 1}.",
            )
        if tied.standing(arm) == "unconfirmed":
            return Violation(
                f"On {tied.label}, {arm} just fails, on one seed alone: {tied.described(arm)}.",
                "A second seed must agree. `cogito show` says what became of it.",
            )
    reason = f"{row.label} does not count, because {trained.label} does not."
    return None if row.counts else Violation(reason, f"Complete {trained.label} first.")


def _scale_up(evidence: Evidence, rulings: list[Ruling]) -> Verdict:
    gate, sizes = evidence.gate, ", ".join(size.name for size in evidence.sizes)
    score, lowest = min((f.accuracy, row.label) for row in evidence.gating if (f := row.figures()))
    fewest = min(row.passes(CANDIDATE) for row in evidence.gating)
    agreed = f", on {fewest} seeds" * (fewest > 1)
    reasons = [
        f"Every gating level counts and passes{agreed}. The lowest is {lowest}, at {score:.1%}."
    ]
    controls = "Full attention passes each at its training length, and no-memory is at chance."
    reasons += [controls] * (not gate.rules.baseline) + [ruling.reason for ruling in rulings]
    step = f"This holds for {gate.name} at {sizes}. "
    step += "Try a larger size, a harder gate or longer books."
    return Verdict(name="scale up", reasons=tuple(reasons), next_step=step)

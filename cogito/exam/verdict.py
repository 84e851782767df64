"""The verdict: a pure function of an exam's stored results and its gate's rules."""

from collections.abc import Iterator

from cogito.exam.evidence import Evidence, Rung
from cogito.exam.rules import Breach, breaches, lead, shares
from cogito.specs.exam import Exam, Verdict, VerdictName
from cogito.specs.gate import CANDIDATE, NO_MEMORY


def judge(exam: Exam) -> Verdict:
    """The first row that applies."""
    evidence = Evidence(exam)
    gating = [rung for rung in evidence.rungs if rung.level.gates]
    basic = [rung for rung in gating if rung.level.role == "basic"]
    if found := list(invalidating(evidence)):
        return _verdict("invalid", found)
    if found := [_failure(rung) for rung in basic if rung.failed]:
        return _verdict("not ready", found)
    if found := [gap for rung in basic if (gap := _gap(rung))]:
        return _verdict("inconclusive", found)
    if found := [_failure(rung) for rung in gating if rung.failed] + list(breaches(evidence)):
        passed = ", ".join(rung.label for rung in basic)
        return _verdict("promising", found, f"The basic levels pass: {passed}.")
    if found := [gap for rung in gating if (gap := _gap(rung))] + list(_lacking(evidence)):
        return _verdict("inconclusive", found)
    return _scale_up(evidence, gating)


def _verdict(name: VerdictName, found: list[Breach], *more: str) -> Verdict:
    reasons = dict.fromkeys([*(breach.reason for breach in found), *more])
    return Verdict(name=name, reasons=tuple(reasons), next_step=found[0].mend)


def invalidating(evidence: Evidence) -> Iterator[Breach]:
    for rung in evidence.rungs:
        for result, found in rung.leaks:
            assert rung.audit
            twin = " with the evidence removed" * (result.seat.arm != NO_MEMORY)
            yield Breach(
                f"{rung.label} leaks: {result.seat.arm} scored {found.accuracy:.1%}{twin} on seed "
                f"{result.seat.seed}, and chance is {rung.audit.chance:.1%}.",
                f"Mend the task, so that its {'filler' if twin else 'question'} says nothing about "
                "its answer.",
            )
    for result in evidence.exam.results:
        if result.outcome == "unsound":
            yield Breach(
                f"{result.seat.arm} failed an integrity check: {result.detail}.",
                "Mend the student, and run `cogito check` on it until it passes.",
            )


def _scores(rung: Rung, arm: str) -> str:
    scores = [f"{r.figures.accuracy:.1%}" if r.figures else r.outcome for r in rung.results(arm)]
    line = f" against a pass line of {rung.audit.pass_line:.1%}" if rung.audit else ""
    return ", ".join(scores) + line


def _failure(rung: Rung) -> Breach:
    diverged = all(result.outcome == "diverged" for result in rung.decided(CANDIDATE))
    advice = "Lower step_scale." if diverged else rung.level.description
    return Breach(
        f"{rung.label} is failed: {_scores(rung, CANDIDATE)}.",
        f"Fix {rung.label} first. {advice}".strip(),
    )


def _gap(rung: Rung) -> Breach | None:
    """Why a level is no evidence of a pass, if it is not."""
    request, trained = rung.evidence.exam.request, rung.trained
    if rung.audit and rung.audit.faults:
        return Breach(
            f"{rung.label} does not count: {rung.audit.faults[0]}.",
            "Mend the level until `cogito audit` passes.",
        )
    if rung.unlearned:
        failures = (
            f"{a} failed {trained.label}, with {_scores(trained, a)}" for a in rung.witnessed
        )
        return Breach(
            f"{rung.label} does not count: {'; '.join(failures)}.",
            f"Give {trained.level.name} a larger budget in the gate, or use a larger size.",
        )
    for arm in rung.missing:
        for result in rung.results(arm):
            if not result.figures:
                ending = result.outcome.replace("out of memory", "ran out of memory")
                detail = f": {result.detail}" if result.detail else "."
                return Breach(
                    f"On {rung.label}, {arm} {ending}{detail}",
                    "Mend the cause, then run the same command again. Finished trials are kept.",
                )
    if rung.missing:
        return Breach(
            f"{rung.label} was not run for {', '.join(rung.missing)}.",
            "Run the whole gate, at the sizes that it requires. Finished trials are reused.",
        )
    deciding = [] if rung.counts else [(arm, trained) for arm in rung.witnessed]
    for arm, tied in (*deciding, (CANDIDATE, rung)):
        if tied.standing(arm) == "tied":
            return Breach(
                f"On {tied.label}, the seeds of {arm} are tied: {_scores(tied, arm)}.",
                f"Break the tie with --seeds {len(request.seeds) + 1}.",
            )
    if rung.counts:
        return None
    return Breach(
        f"{rung.label} does not count, because {trained.label} does not.",
        f"Complete {trained.label} first.",
    )


def _lacking(evidence: Evidence) -> Iterator[Breach]:
    """Required evidence that belongs to no one level."""
    gate = evidence.exam.request.gate
    if evidence.seeds < gate.seeds:
        yield Breach(
            f"The gate requires {gate.seeds} seeds, and this exam has {evidence.seeds}.",
            f"Run it with --seeds {gate.seeds}. Finished trials are reused.",
        )
    if gate.rules.baseline:
        yield from _unfit(evidence, gate.rules.baseline)
    for size in evidence.sizes if gate.rules.cost_limit else ():
        rung = evidence.rung(size.name, gate.longest)
        if not rung.missing and not shares(rung):
            yield Breach(
                f"Costs on {rung.label} could not be compared with uncompressed's.",
                "Check that the uncompressed control trains, and that its notebook grows.",
            )


def _unfit(evidence: Evidence, baseline: str) -> Iterator[Breach]:
    """Why a lead over the baseline would be no evidence. Anything beats one that never trained."""
    for size in evidence.sizes:
        if not lead(evidence, size.name):
            yield Breach(
                f"At {size.name} it could not be paired with {baseline}.",
                f"Check that {baseline} is scored on every gating level.",
            )
    for rung in (rung for rung in evidence.rungs if rung.level.role == "basic"):
        if rung.standing(baseline) in ("failed", "tied"):
            yield Breach(
                f"{baseline} did not pass the basic level {rung.label}, with "
                f"{_scores(rung, baseline)}, so a lead over it shows nothing.",
                f"Add seeds, or give {rung.trained.level.name} a larger budget in the gate.",
            )


def _scale_up(evidence: Evidence, gating: list[Rung]) -> Verdict:
    gate = evidence.exam.request.gate
    scores = {
        r.label: m.figures.accuracy for r in gating if (m := r.median(CANDIDATE)) and m.figures
    }
    lowest = min(scores, key=scores.__getitem__)
    reasons = [
        f"Every gating level counts and passes. The lowest is {lowest}, at {scores[lowest]:.1%}.",
        "Full attention passes each at its training length, and no-memory is at chance.",
    ]
    largest = evidence.sizes[-1].name
    if gap := lead(evidence, largest):
        reasons[1] = f"It leads {gate.rules.baseline} by {gap}, and no-memory is at chance."
    if gate.rules.cost_limit and (found := shares(evidence.rung(largest, gate.longest))):
        reasons.append(
            f"Each book token costs {found.bytes:.0%} of uncompressed's notebook bytes and "
            f"{found.operations:.0%} of its read operations."
        )
    sizes = ", ".join(size.name for size in evidence.sizes)
    step = (
        f"This holds for {gate.name} at {sizes}. Try a larger size, a harder gate or longer books."
    )
    return Verdict(name="scale up", reasons=tuple(reasons), next_step=step)

"""An exam as one JSON document. The terminal and the HTML page are drawn from the same one."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from cogito.analysis.capacity import Capacity, capacity
from cogito.analysis.diagnosis import Finding, diagnose
from cogito.analysis.frontier import Frontier, FrontierPoint
from cogito.analysis.language import LossLine
from cogito.analysis.results import Evidence, LevelResults
from cogito.analysis.rules import lead, shares
from cogito.specs.base import Spec, omitted
from cogito.specs.exam import Exam, Result
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import Cost, Extras, Gap, Hardware, Intervals, Try, Wiring


class SeedReport(Extras):
    """Figures and costs are None unless the outcome is `finished`."""

    outcome: str
    detail: str = ""
    seed: int | None = None
    books: int | None = None  # the level's, or more if the score was near the pass line
    reused: bool = False
    accuracy: float | None = None
    exact: float | None = None
    bits: float | None = None
    by_letter: tuple[float, ...] | None = None
    by_depth: tuple[float | None, ...] | None = None
    intervals: Intervals | None = None
    cost: Cost | None = None
    parameters: int | None = None
    untrained: float | None = None  # the accuracy of the weights as initialised
    seconds_per_book: float | None = None
    tries: tuple[Try, ...] = ()
    chosen_try: int | None = None


class ArmReport(SeedReport):
    """The median seed, and every seed beside it."""

    seeds: tuple[SeedReport, ...] = ()


class LevelReport(Spec):
    name: str
    size: str
    role: str
    length: int
    books: int
    prize_bits: float
    chance: float
    floor: float
    floor_by: str
    floor_bits: float
    pass_line: float
    weights_of: str | None
    capacity: int | None = None  # the longest load
    running: bool = False
    guessable: bool = False
    by_loss: bool = False  # then `loss_line` decides a pass, and `pass_line` does not
    loss_line: LossLine | None = None
    questions: int = 1  # of each book
    counts: bool
    passed: bool
    standing: str
    arms: dict[str, ArmReport]
    baselines: dict[str, ArmReport] = omitted({})  # those of the gate's that sat it

    @property
    def accuracy_line(self) -> float | None:
        """None where accuracy decides nothing."""
        return None if self.guessable else self.pass_line

    @property
    def result(self) -> str:
        """In a word: void if the level does not count, and bracketed if it does not gate."""
        if self.standing == "missing" or (self.guessable and not self.by_loss):
            return "-"
        word = {"passed": "pass", "failed": "fail", "unconfirmed": "near"}.get(
            self.standing, self.standing
        )
        word = word if self.counts else "void"
        return f"({word})" if self.role in ("skill", "reported") else word


class CostReport(Spec):
    """The candidate's cost for each token of a long level, against uncompressed's."""

    size: str
    level: str
    bytes_share: float
    operations_share: float


class SkillReport(Spec):
    """The candidate's accuracy beside the best baseline's."""

    level: str
    baseline: str
    accuracies: tuple[float | None, float | None]


class ExamReport(Spec):
    id: str
    created: datetime
    design: str
    description: str
    design_fingerprint: str
    options: dict[str, Any]
    step_scale: float
    gate: str
    gate_fingerprint: str
    sizes: tuple[str, ...]
    seeds: tuple[int, ...]
    arms: tuple[str, ...]
    stream: str
    provisional: bool  # scored on the books that steered its training
    verdict: str | None
    reasons: tuple[str, ...]
    next_step: str
    diagnosis: tuple[Finding, ...]
    seconds: float
    command: str
    hardware: Hardware
    levels: tuple[LevelReport, ...]
    stretches: tuple[LevelReport, ...]
    costs: tuple[CostReport, ...]
    capacity: dict[str, Capacity]  # by arm, at the largest size
    frontier: tuple[FrontierPoint, ...] = ()  # on a gate with baselines
    skills: tuple[SkillReport, ...] = ()
    lead: Gap | None  # over the gate's baseline, at the largest size
    wiring: Wiring | None

    def label(self, level: LevelReport) -> str:
        return f"{level.name} {level.size}" if len(self.sizes) > 1 else level.name


def report(exam: Exam) -> ExamReport:
    request, evidence, verdict = exam.request, Evidence(exam), exam.verdict
    sizes = [size.name for size in request.sizes]
    asked = [request.gate.level(name) for name in request.levels]
    longest = [evidence.row(size, level) for size in sizes for level in request.gate.costed]
    stretched = [_level(evidence.row(s, level)) for s in sizes for level in exam.stretches]
    frontier = Frontier.of(evidence)
    return ExamReport(
        id=exam.id,
        created=exam.created,
        design=request.design.name,
        description=request.design.description,
        design_fingerprint=request.design.fingerprint,
        options=request.design.options,
        step_scale=request.design.step_scale,
        gate=request.gate.name,
        gate_fingerprint=request.gate.fingerprint,
        sizes=tuple(sizes),
        seeds=exam.seeds,
        arms=request.gate.arms,
        stream=request.stream,
        provisional=request.provisional,
        verdict=verdict.name if verdict else None,
        reasons=verdict.reasons if verdict else (),
        next_step=verdict.next_step if verdict else f"Finish it with: {exam.request.command}",
        diagnosis=tuple(diagnose(exam)),
        seconds=exam.seconds,
        command=exam.request.command,
        hardware=exam.hardware,
        levels=tuple(_level(evidence.row(size, level)) for size in sizes for level in asked),
        stretches=tuple(x for x in stretched if any(arm.seeds for arm in x.arms.values())),
        costs=tuple(
            CostReport(size=x.size, level=x.level.name, bytes_share=s[0], operations_share=s[1])
            for x in longest
            if (s := shares(x))
        ),
        capacity={a: x for a in request.gate.arms if (x := capacity(evidence, sizes[-1], a))},
        frontier=tuple(frontier.points()) if frontier else (),
        skills=tuple(_skills(frontier)) if frontier else (),
        lead=lead(evidence, sizes[-1]),
        wiring=exam.wiring,
    )


def _skills(frontier: Frontier) -> Iterator[SkillReport]:
    if best := frontier.best:
        for row in frontier.skills:
            scores = [frontier.skill(row, arm) for arm in (CANDIDATE, best)]
            yield SkillReport(level=row.level.name, baseline=best, accuracies=scores)


def _level(row: LevelResults) -> LevelReport:
    assert row.audit
    standing = row.standing(CANDIDATE)
    return LevelReport(
        **row.level.model_dump(include=set(LevelReport.model_fields)),
        **row.audit.model_dump(include={"chance", "floor", "floor_by", "floor_bits", "pass_line"}),
        size=row.size,
        loss_line=row.loss_line(),
        questions=row.audit.questions,
        counts=row.counts,
        passed=standing == "passed",
        standing=standing,
        arms={arm: _arm(row, arm) for arm in row.evidence.exam.request.gate.arms},
        baselines={x: _arm(row, x) for x in row.evidence.exam.request.rivals if row.results(x)},
    )


def _arm(row: LevelResults, arm: str) -> ArmReport:
    if not (median := row.median(arm)):
        capped = row.evidence.exam.request.capped(row.level, arm)
        return ArmReport(outcome="capped" if capped else "not run")
    return ArmReport(**dict(_seed(median)), seeds=tuple(map(_seed, row.results(arm))))


def _seed(result: Result) -> SeedReport:
    score, trial = result.score, result.trial
    figures = {k: v for k, v in result.figures if k != "by_book"} if result.figures else {}
    return SeedReport(
        **figures,
        outcome=result.outcome,
        detail=result.detail,
        seed=result.key.seed,
        books=len(result.figures.by_book) if result.figures else None,
        reused=result.reused,
        cost=score.cost if score else None,
        parameters=trial.fit.parameters if trial.fit else None,
        seconds_per_book=score.seconds_per_book if score else None,
        untrained=trial.untrained,
        tries=trial.tries,
        chosen_try=trial.chosen,
    )

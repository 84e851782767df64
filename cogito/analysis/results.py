"""What an exam's results show about each level, across its seeds."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cogito.analysis.language import LossLine, book_helps, loss_line
from cogito.specs.exam import Exam, Result, TrialKey
from cogito.specs.gate import CANDIDATE, FULL_ATTENTION, NO_MEMORY, Level
from cogito.specs.results import NEAR, Audit, Contrast, Cost, Figures
from cogito.stats import beats_chance

Standing = Literal["passed", "failed", "tied", "unconfirmed", "missing"]
LOSS_CONTROLS = (FULL_ATTENTION, NO_MEMORY)


@dataclass(frozen=True, eq=False)
class LevelResults:
    """One level at one size."""

    evidence: "Evidence"
    size: str
    level: Level

    @property
    def audit(self) -> Audit | None:
        return self.evidence.exam.audits.get(self.level.name)

    @property
    def label(self) -> str:
        several = len(self.evidence.sizes) > 1
        return f"{self.level.name} at {self.size}" if several else self.level.name

    @property
    def trained(self) -> "LevelResults":
        return self.evidence.row(self.size, self.evidence.gate.level(self.level.trained_at))

    def results(self, arm: str) -> list[Result]:
        request = self.evidence.exam.request
        seeds = (*request.seeds_of(arm), *request.spare_seeds)
        keys = (TrialKey(self.size, self.level.name, seed, arm) for seed in seeds)
        return [self.evidence.results[key] for key in keys if key in self.evidence.results]

    def decided(self, arm: str) -> list[Result]:
        """Results that are evidence: a score, or divergence, which fails. Accidents are not."""
        return [r for r in self.results(arm) if r.outcome in ("finished", "diverged")]

    def median(self, arm: str) -> Result | None:
        """The middle seed, or the lower of the two in the middle."""
        ranked = sorted(self.decided(arm), key=lambda r: r.figures.accuracy if r.figures else -1)
        return ranked[(len(ranked) - 1) // 2] if ranked else next(iter(self.results(arm)), None)

    def figures(self, arm: str = CANDIDATE) -> Figures | None:
        """Of the median seed, as is the cost."""
        return result.figures if (result := self.median(arm)) else None

    def cost(self, arm: str = CANDIDATE) -> Cost | None:
        return result.score.cost if (result := self.median(arm)) and result.score else None

    def described(self, arm: str) -> str:
        scores = [
            f"{r.figures.accuracy:.1%}" if r.figures else r.outcome for r in self.results(arm)
        ]
        line = f" against a pass line of {self.audit.pass_line:.1%}" if self.audit else ""
        return ", ".join(scores) + line

    def loss_line(self, seed: int = -1) -> LossLine | None:
        """From the controls of this seed, or else their median. None if the book did not help."""
        found = (self.scored(arm).get(seed, self.figures(arm)) for arm in LOSS_CONTROLS)
        full, empty = (figures and figures.text_loss for figures in found)
        if not (full and empty and book_helps(full, empty)):
            return None
        return loss_line(full, empty, self.evidence.gate.rules.gap_to_close)

    def passes(self, arm: str, allowance: float = 0) -> int:
        if self.level.by_loss:
            lines = ((self.loss_line(s), x.text_loss) for s, x in self.scored(arm).items())
            return sum(bool(line and loss and line.passed_by(loss)) for line, loss in lines)
        line = self.audit.pass_line - allowance if self.audit else math.inf
        return sum(figures.accuracy >= line for figures in self.scored(arm).values())

    def standing(self, arm: str) -> Standing:
        """A pass needs every seed. A failure needs only most of them to have failed."""
        if self.level.by_loss and not all(map(self.decided, LOSS_CONTROLS)):
            return "missing"
        decided, passes = self.decided(arm), self.passes(arm)
        evidence = self.evidence
        seeds = max(len(evidence.exam.request.seeds_of(arm)), len(decided))
        if 2 * (len(decided) - passes) > seeds:
            repeats = evidence.exam.request.spare_seeds and arm in evidence.gate.repeating
            in_doubt = repeats and self.level.gates and seeds == 1 and self.passes(arm, NEAR)
            return "unconfirmed" if in_doubt else "failed"
        if len(decided) < seeds:
            return "missing"
        return "passed" if 2 * passes > seeds else "tied"

    @property
    def counts(self) -> bool:
        sound = all(row.audit and not row.audit.faults for row in (self, self.trained))
        return sound and "passed" in self.witnessed.values()

    @property
    def witnessed(self) -> dict[str, Standing]:
        """How the arms that can make this level count did, at its training length."""
        return {arm: self.trained.standing(arm) for arm in self.evidence.gate.witnesses}

    @property
    def unlearned(self) -> bool:
        return set(self.witnessed.values()) == {"failed"}

    @property
    def void(self) -> bool:
        """Has it been shown not to count?"""
        return self.unlearned or any(x.audit and x.audit.faults for x in (self, self.trained))

    def scored(self, arm: str) -> dict[int, Figures]:
        """By seed."""
        return {r.key.seed: r.figures for r in self.results(arm) if r.figures}

    @property
    def failed(self) -> bool:
        return self.counts and self.standing(CANDIDATE) == "failed"

    @property
    def missing(self) -> list[str]:
        """The arms that lack a seed. Only a score from no-memory shows that there is no leak."""

        def present(arm: str) -> int:
            return sum(arm != NO_MEMORY or r.figures is not None for r in self.decided(arm))

        request = self.evidence.exam.request
        needed = (arm for arm in request.gate.arms if not request.capped(self.level, arm))
        return [arm for arm in needed if present(arm) < len(request.seeds_of(arm))]

    @property
    def leaks(self) -> list[tuple[Result, Figures | Contrast]]:
        """Scores above chance without the evidence: no-memory's, or any arm's on the twins."""
        request, audit = self.evidence.exam.request, self.audit
        if not audit or self.level.guessable:
            return []
        blind: list[tuple[Result, Figures | Contrast]] = []
        for arm in request.gate.arms:
            for result in self.results(arm):
                figures = result.figures
                if found := figures if arm == NO_MEMORY else figures and figures.twin:
                    blind.append((result, found))
        twinned = any(isinstance(found, Contrast) for _, found in blind)
        seeds = request.every_seed if twinned else request.seeds
        tests = len(request.gate.levels) * len(request.sizes) * len(seeds)
        rate = (
            request.gate.rules.false_leak_rate / tests / (len(request.gate.arms) if twinned else 1)
        )
        return [(result, found) for result, found in blind if beats_chance(found, audit, rate)]


class Evidence:
    def __init__(self, exam: Exam) -> None:
        request = exam.request
        self.exam, self.gate = exam, request.gate
        self.results = {result.key: result for result in exam.results}
        self.seeds = len(request.seeds)
        sizes = {size.name: size for size in (*request.gate.sizes, *request.sizes)}
        self.sizes = sorted(sizes.values(), key=lambda size: size.parameters)

    @cached_property
    def rows(self) -> list[LevelResults]:
        """Every level that the gate has, at every size that it requires or that was examined."""
        return [self.row(s.name, level) for s in self.sizes for level in self.gate.levels]

    @cached_property
    def gating(self) -> list[LevelResults]:
        return [row for row in self.rows if row.level.gates]

    def awaits(self, key: TrialKey) -> bool:
        """It has no result, and the weights that it needs exist or may still come."""
        if key in self.results:
            return False
        if not (needs := self.gate.level(key.level).needs):
            return True
        if result := self.results.get(parent := key._replace(level=needs)):
            return result.trial.weights is not None
        return self.awaits(parent)

    def row(self, size: str, level: Level) -> LevelResults:
        return LevelResults(self, size, level)

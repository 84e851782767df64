"""What an exam's results show about each level, across its seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean
from typing import Literal

from cogito.specs.exam import Exam, Result, Seat
from cogito.specs.gate import CANDIDATE, NO_MEMORY, Level
from cogito.specs.results import Audit, Contrast, Figures

Standing = Literal["passed", "failed", "tied", "missing"]


def moments(values: Sequence[float]) -> tuple[float, float]:
    """The mean and the variance."""
    mean = fmean(values)
    return mean, fmean([(value - mean) ** 2 for value in values])


def beats_chance(figures: Figures | Contrast, audit: Audit, false_rate: float) -> bool:
    """A one-sided test over books, which an arm at chance passes at about `false_rate`.

    The variance is at least that of independent guesses, so a few books that happen to agree do
    not pass for certainty. Half a letter is taken off, because letters are counted whole.
    """
    books = figures.by_book
    guessing = audit.chance * (1 - audit.chance) / audit.letters
    mean, variance = moments(books)
    error = math.sqrt(max(variance, guessing) / len(books))
    excess = mean - audit.chance - 0.5 / (audit.letters * len(books))
    return excess > NormalDist().inv_cdf(1 - false_rate) * error


@dataclass(frozen=True, eq=False)
class Rung:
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
    def trained(self) -> "Rung":
        gate = self.evidence.exam.request.gate
        return Rung(self.evidence, self.size, gate.level(self.level.trained_at))

    def results(self, arm: str) -> list[Result]:
        seats = (Seat(self.size, self.level.name, s, arm) for s in self.evidence.exam.request.seeds)
        return [self.evidence.results[seat] for seat in seats if seat in self.evidence.results]

    def decided(self, arm: str) -> list[Result]:
        """Results that are evidence: a score, or divergence, which fails. Accidents are not."""
        return [r for r in self.results(arm) if r.outcome in ("finished", "diverged")]

    def median(self, arm: str) -> Result | None:
        """The middle seed, or the lower of the two in the middle."""
        ranked = sorted(self.decided(arm), key=lambda r: r.figures.accuracy if r.figures else -1)
        return ranked[(len(ranked) - 1) // 2] if ranked else next(iter(self.results(arm)), None)

    def standing(self, arm: str) -> Standing:
        """A pass needs every seed. A failure needs only most of them to have failed."""
        decided, seeds = self.decided(arm), self.evidence.seeds
        line = self.audit.pass_line if self.audit else math.inf
        passes = sum(r.figures is not None and r.figures.accuracy >= line for r in decided)
        if 2 * (len(decided) - passes) > seeds:
            return "failed"
        if len(decided) < seeds:
            return "missing"
        return "passed" if 2 * passes > seeds else "tied"

    @property
    def counts(self) -> bool:
        sound = all(rung.audit and not rung.audit.faults for rung in (self, self.trained))
        return sound and "passed" in self.witnessed.values()

    @property
    def witnessed(self) -> dict[str, Standing]:
        """How the arms that can make this level count did, at its training length."""
        witnesses = self.evidence.exam.request.gate.witnesses
        return {arm: self.trained.standing(arm) for arm in witnesses}

    @property
    def unlearned(self) -> bool:
        return set(self.witnessed.values()) == {"failed"}

    @property
    def void(self) -> bool:
        """Has it been shown not to count?"""
        return self.unlearned or any(x.audit and x.audit.faults for x in (self, self.trained))

    def scored(self, arm: str) -> dict[int, Figures]:
        """By seed."""
        return {r.seat.seed: r.figures for r in self.results(arm) if r.figures}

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
        return [arm for arm in needed if present(arm) < self.evidence.seeds]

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
        tests = len(request.gate.levels) * len(request.sizes) * len(request.seeds)
        rate = (
            request.gate.rules.false_leak_rate / tests / (len(request.gate.arms) if twinned else 1)
        )
        return [(result, found) for result, found in blind if beats_chance(found, audit, rate)]


class Evidence:
    def __init__(self, exam: Exam) -> None:
        request = exam.request
        self.exam = exam
        self.results = {result.seat: result for result in exam.results}
        self.seeds = len(request.seeds)
        sizes = {size.name: size for size in (*request.gate.sizes, *request.sizes)}
        self.sizes = sorted(sizes.values(), key=lambda size: size.parameters)

    @cached_property
    def rungs(self) -> list[Rung]:
        """Every level that the gate has, at every size that it requires or that was examined."""
        return [
            self.rung(s.name, level) for s in self.sizes for level in self.exam.request.gate.levels
        ]

    def rung(self, size: str, level: Level) -> Rung:
        return Rung(self, size, level)

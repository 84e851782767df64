"""The candidate against the standard layers that have at least as much state."""

from collections.abc import Iterator
from statistics import fmean

from cogito.analysis.capacity import capacity
from cogito.analysis.results import Evidence, LevelResults
from cogito.specs.base import Spec
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import Gap, Load
from cogito.stats import paired

SKILL_LOSS = 0.05


class FrontierPoint(Spec):
    arm: str
    state_bytes: int
    bits: float  # at which its accuracy crosses the pass line
    at_least: bool
    best: bool  # of the baselines with at least the candidate's bytes


class Frontier:
    """At the exam's largest size. It needs a gate with `baselines`."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.request = evidence, evidence.exam.request
        assert evidence.gate.loaded
        self.size = self.request.sizes[-1].name
        self.row = evidence.row(self.size, evidence.gate.loaded)
        self.matched = [arm for arm, rival in self.request.rivals.items() if rival.matched]

    @classmethod
    def of(cls, evidence: Evidence) -> "Frontier | None":
        return cls(evidence) if evidence.exam.request.rivals else None

    @property
    def skills(self) -> list[LevelResults]:
        rows = self.evidence.rows
        return [row for row in rows if row.size == self.size and row.level.role == "skill"]

    @property
    def best(self) -> str | None:
        """By the seeds that were asked for, so that a seed that is added does not move it."""
        seeds = self.request.seeds
        if any(self._loads(arm, seed) is None for arm in self.matched for seed in seeds):
            return None
        return max(self.matched, key=lambda arm: fmean(self._bits(arm, seed) for seed in seeds))

    def _loads(self, arm: str, seed: int) -> tuple[Load, ...] | None:
        """None with no evidence. One that diverged keeps no load."""
        found = [result for result in self.row.decided(arm) if result.key.seed == seed]
        return None if not found else found[0].score.loads if found[0].score else ()

    def _bits(self, arm: str, seed: int) -> float:
        assert self.row.audit
        return crossing(self._loads(arm, seed) or (), self.row.audit.pass_line)

    def lead(self, best: str, seed: int) -> tuple[Load, Gap | None] | None:
        """The first load that the baseline loses, and the candidate's lead there if it gets so far.

        None if either lacks this seed, or if no load breaks the baseline.
        """
        ours, theirs = (self._loads(arm, seed) for arm in (CANDIDATE, best))
        assert self.row.audit
        if ours is None or not theirs or theirs[-1].accuracy >= self.row.audit.pass_line:
            return None
        own = ours[len(theirs) - 1 :][:1]
        return theirs[-1], paired([({0: theirs[-1]}, {0: own[0]})]) if own else None

    def skill(self, row: LevelResults, arm: str) -> float | None:
        """The mean accuracy over its seeds. Diverging scores 0."""
        scores = [r.figures.accuracy if r.figures else 0 for r in row.decided(arm)]
        return fmean(scores) if scores else None

    def points(self) -> Iterator[FrontierPoint]:
        best = self.best
        for arm in (CANDIDATE, *self.request.rivals):
            if (kept := capacity(self.evidence, self.size, arm)) and self.row.audit:
                rival = self.request.rivals.get(arm)
                yield FrontierPoint(
                    arm=arm,
                    state_bytes=rival.state_bytes if rival else self.request.state_bytes,
                    bits=crossing(kept.loads, self.row.audit.pass_line),
                    at_least=kept.at_least,
                    best=arm == best,
                )

    def keys(self, seeds: tuple[int, ...]) -> list[TrialKey]:
        """Every matched baseline's capacity. Then the best one's skills, and its smaller states."""
        gate, asked, rivals = self.evidence.gate, self.request.seeds, self.request.rivals
        wanted = [(self.row.level, seed, arm) for seed in asked for arm in self.matched]
        if best := self.best:
            family = [arm for arm, x in rivals.items() if x.design.name == rivals[best].design.name]
            wanted += [(row.level, seed, best) for row in self.skills for seed in asked]
            wanted += [(self.row.level, seed, best) for seed in seeds]
            wanted += [(self.row.level, asked[0], arm) for arm in family]
        keys = (
            TrialKey(self.size, needed.name, seed, arm)
            for level, seed, arm in wanted
            if level.name in self.request.levels
            for needed in gate.lineage(level)
        )
        return list(dict.fromkeys(keys))


def rival_keys(exam: Exam, seeds: tuple[int, ...]) -> list[TrialKey]:
    frontier = Frontier.of(Evidence(exam))
    return frontier.keys(seeds) if frontier else []


def crossing(loads: tuple[Load, ...], line: float) -> float:
    """The bits at which accuracy meets the line, between the last load kept and the first lost."""
    if not loads or loads[-1].accuracy >= line:
        return loads[-1].bits if loads else 0
    if len(loads) == 1:
        return loads[0].bits * loads[0].accuracy / line
    kept, lost = loads[-2:]
    share = (kept.accuracy - line) / (kept.accuracy - lost.accuracy)
    return kept.bits * (lost.bits / kept.bits) ** share

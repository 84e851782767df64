"""A provisional exam begins with the level that is likeliest to end it."""

from collections import Counter
from collections.abc import Callable

from cogito.analysis.archive import Archive
from cogito.analysis.capacity import capacity
from cogito.analysis.frontier import rival_keys
from cogito.analysis.results import Evidence, LevelResults
from cogito.exam.runner import ExamRunner
from cogito.loop.state import LoopState
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.gate import CANDIDATE
from cogito.specs.loop import Experiment
from cogito.stats import paired
from cogito.store.runs import Runs


class Screening(ExamRunner):
    """The levels that score the weights of `first`. Then the rest, if those `earn` them."""

    def __init__(
        self,
        exam: Exam,
        runs: Runs,
        limit: float | None,
        first: str | None = None,
        earns: Callable[[LevelResults], bool] = lambda row: True,
    ) -> None:
        super().__init__(exam, runs, limit)
        self.first, self.earns = first, earns
        self.earned: bool | None = None if first else True

    def wanted(self) -> list[TrialKey]:
        request = self.exam.request
        if not self.earned and self.first:
            evidence, trained = Evidence(self.exam), self.exam.level(self.first).trained_at
            rows = [row for row in evidence.gating if row.level.trained_at == trained]
            names = {level.name for row in rows for level in request.gate.lineage(row.level)}
            keys = [key for key in request.keys if key.level in names]
            if self.earned is None and not any(map(evidence.awaits, keys)):
                self.earned = self.earns(next((row for row in rows if row.failed), rows[0]))
            if not self.earned:
                return keys
        return request.keys + rival_keys(self.exam, request.seeds)


def likeliest_failure(state: LoopState, experiment: Experiment) -> str | None:
    """The level that its parent fails. Else that which most have failed, or its parent's worst."""
    if not (experiment.parent and (seen := state.experiment(experiment.parent).provisional)):
        return None
    failures = Counter(x.provisional.failed for x in state.experiments if x.provisional)
    label = seen.failed or min(
        seen.accuracy, key=lambda level: (-failures[level], seen.accuracy[level]), default=None
    )
    return level_named(state, label)


def level_named(state: LoopState, label: str | None) -> str | None:
    return next((x.level.name for x in Evidence(state.template).gating if x.label == label), None)


def may_matter(state: LoopState, experiment: Experiment, row: LevelResults) -> bool:
    """After this level, could it still beat the best, or join the frontier?"""
    if not row.failed or not (best := state.exam(state.best)):
        return True
    theirs = Evidence(best).row(row.size, row.level)
    lead = paired([(theirs.scored(CANDIDATE), row.scored(CANDIDATE))])
    if theirs.standing(CANDIDATE) != "passed" and (not lead or lead.wins):
        return True
    kept = capacity(row.evidence, row.size, CANDIDATE)
    if not (kept and kept.bits and experiment.cost):
        return False
    return Archive(state.experiments).has_room(kept.bits, experiment.cost)

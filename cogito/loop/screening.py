"""A provisional exam begins with the level that is likeliest to end it."""

from collections import Counter
from collections.abc import Callable
from typing import get_args

from cogito.analysis.archive import Archive
from cogito.analysis.capacity import capacity
from cogito.analysis.frontier import rival_keys
from cogito.analysis.results import Evidence, LevelResults
from cogito.exam.runner import ExamRunner
from cogito.loop.ranking import cost_shares
from cogito.loop.state import LoopState
from cogito.specs.exam import Exam, TrialKey
from cogito.specs.gate import CANDIDATE, Role
from cogito.specs.loop import Experiment
from cogito.specs.results import CHEAPER, DEARER
from cogito.stats import paired
from cogito.store.runs import Runs

type Roles = tuple[Role, ...]
EVERY_ROLE: Roles = get_args(Role)
BASIC: Roles = ("basic",)


class Screening(ExamRunner):
    """The levels that score the weights of `first`. Then those with the roles that it `earns`."""

    def __init__(
        self,
        exam: Exam,
        runs: Runs,
        limit: float | None,
        first: str | None = None,
        earns: Callable[[LevelResults], Roles] = lambda row: EVERY_ROLE,
    ) -> None:
        super().__init__(exam, runs, limit)
        self.first, self.earns = first, earns
        self.earned: Roles | None = None if first else EVERY_ROLE

    def wanted(self) -> list[TrialKey]:
        request = self.exam.request
        if self.first and self.earned != EVERY_ROLE:
            evidence, trained = Evidence(self.exam), self.exam.level(self.first).trained_at
            rows = [row for row in evidence.gating if row.level.trained_at == trained]

            def keys() -> list[TrialKey]:
                more = [x for x in evidence.gating if x.level.role in (self.earned or ())]
                names = {x.name for row in rows + more for x in request.gate.lineage(row.level)}
                return [key for key in request.keys if key.level in names]

            if self.earned is None and not any(map(evidence.awaits, keys())):
                self.earned = self.earns(next((row for row in rows if row.failed), rows[-1]))
            if self.earned != EVERY_ROLE:
                return keys()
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


def worth_sitting(state: LoopState, experiment: Experiment, row: LevelResults) -> Roles:
    """After this level. To join the frontier, one that has failed it needs only the basic ones."""
    if all(_may_beat(state, experiment, row, other) for other in state.leaders):
        return EVERY_ROLE
    kept = capacity(row.evidence, row.size, CANDIDATE)
    if not (kept and experiment.cost):
        return () if row.failed else EVERY_ROLE
    if not (kept.bits and Archive(state.experiments).has_room(kept.bits, experiment.cost)):
        return ()
    return BASIC if row.failed else EVERY_ROLE


def _may_beat(state: LoopState, own: Experiment, row: LevelResults, other: Experiment) -> bool:
    if not (exam := state.exam(other)):
        return True
    theirs = Evidence(exam).row(row.size, row.level)
    lead = paired([(theirs.scored(CANDIDATE), row.scored(CANDIDATE))])
    if row.failed:
        return theirs.standing(CANDIDATE) != "passed" and (not lead or lead.wins)
    if not (exam.verdict and exam.verdict.name == "scale up" and own.cost and other.cost):
        return True
    shares = cost_shares(other.cost, own.cost)
    return max(shares) <= DEARER and (min(shares) <= CHEAPER or not lead or lead.mean >= 0)

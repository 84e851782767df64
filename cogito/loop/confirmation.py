"""A challenger against the best, on seeds, books and forms of the tasks that no proposer has seen.

Seeds are sat one at a time, and the first that shows that the challenger cannot win is the last.
"""

import math
import secrets
from collections.abc import Sequence
from functools import partial

from cogito.analysis.results import Evidence
from cogito.analysis.verdict import judge
from cogito.execution.scheduler import Activity
from cogito.loop.ranking import advantage, gap, heights, hopeless, lost
from cogito.loop.screening import EVERY_ROLE, Screening, level_named
from cogito.loop.stages import Stages, trouble
from cogito.specs.exam import Exam, Result, TrialKey
from cogito.specs.gate import CANDIDATE, FINAL, SELECTION
from cogito.specs.loop import RESHAPED, Confirmation, Ending, Experiment
from cogito.specs.results import ACCIDENTS
from cogito.store.runs import Runs
from cogito.tasks.audit import audit_levels
from cogito.tasks.reshape import SHIFTS, reshaped

FEWEST_SEEDS, MOST_SEEDS = 3, 10
# A score that is this far from the floor to 100% must keep this share of that on the other form.
NOTABLE, KEPT = 0.2, 0.5


def seeds_needed(challenge: int) -> int:
    """One more for each doubling of the challenges to one best, so that luck does not add up."""
    return min(FEWEST_SEEDS + math.ceil(math.log2(challenge)), MOST_SEEDS)


class _Runner(Screening):
    """It leaves half of the workers to other experiments. Unless `closing`, more seeds may come.

    It sits every level, since none that the best passes may be lost, unless it fails `first`.
    """

    def __init__(
        self,
        exam: Exam,
        runs: Runs,
        limit: float | None,
        workers: int,
        closing: bool,
        first: str | None = None,
    ) -> None:
        super().__init__(exam, runs, limit, first, lambda row: () if row.failed else EVERY_ROLE)
        self.share, self.closing = max(1, workers // 2), closing

    def stored(self, keys: Sequence[TrialKey]) -> tuple[Result, ...]:
        results = super().stored(keys)
        for name, request in list(self.needed.items())[self.share :]:
            self.needed[name] = request._replace(patient=True)
        return results

    def finished(self) -> bool:
        return judge(self.exam).name != "promising" and super().finished()

    def save(self, last: bool) -> None:
        super().save(last and self.closing)


class Challenge:
    def __init__(self, stages: Stages, best: Experiment) -> None:
        self.stages, self.state, self.best = stages, stages.state, best
        drawn = stages.record.confirmation
        if not drawn or drawn.rival != best.number:
            earlier = (x.confirmation for x in self.state.experiments)
            count = 1 + sum(bool(x and x.rival == best.number) for x in earlier)
            least, stream = self.state.gate.seeds, f"{FINAL}-{secrets.token_hex(8)}"
            needed = max(least, seeds_needed(count))
            drawn = Confirmation(rival=best.number, stream=stream, seeds=least, needed=needed)
            stages.note(confirmation=drawn)
        self.drawn = drawn

    def activity(self) -> Activity[tuple[Ending, str]]:
        stages, best = self.stages, self.best
        self.state.say(f"{stages.number}: seems to beat {best.number}. Confirming on hidden seeds.")
        while self.drawn.seeds < self.drawn.needed:
            if trouble(ours := (yield from self._sit(stages.record))):
                break
            if hopeless((yield from self._sit(best, against=ours)), ours, self.drawn.needed):
                break
            self._note(seeds=self.drawn.seeds + 1)
        if mishap := trouble(ours := (yield from self._sit(stages.record, closing=True))):
            return mishap
        theirs = yield from self._sit(best, closing=True, against=ours)
        assert ours.verdict and theirs.verdict
        lead, own, its = gap(theirs, ours), ours.verdict.name, theirs.verdict.name
        # Having failed a level, it is inconclusive only if it was spared the basic ones.
        failed = [row.label for row in Evidence(theirs).gating if row.failed]
        spared = failed and its == "inconclusive" and own == "scale up"
        self._note(gap=lead, verdict=own, rival_verdict=None if spared else its)
        told = f"On {self.drawn.seeds} of {self.drawn.needed} hidden seeds it is {own}, "
        told += f"and experiment {best.number} " + (f"fails {failed[0]}" if spared else f"is {its}")
        # An accident of the best's is no evidence against it, unless it has never run well.
        mishap = trouble(theirs)
        if mishap and mishap[0] in ACCIDENTS and best.outcome in ("start", "new best"):
            return "unconfirmed", f"{told}, by accident: {mishap[0]}."
        if self.drawn.seeds == self.drawn.needed and (why := advantage(theirs, ours)):
            if fault := (yield from self._on_another_form(ours)):
                return "unconfirmed", f"{told}. But on another form of the tasks, {fault}."
            return "new best", f"{told}: {why}."
        if levels := lost(theirs, ours):
            return "unconfirmed", f"{told}. It does not pass {', '.join(levels)}, as the best does."
        return "unconfirmed", f"{told}. Its lead of {lead or 'nothing'} is not enough."

    def _note(self, **fields: object) -> None:
        self.drawn = self.drawn.evolve(**fields)
        self.stages.note(confirmation=self.drawn)

    def _sit(
        self, experiment: Experiment, closing: bool = False, against: Exam | None = None
    ) -> Activity[Exam]:
        """`against` a challenger at `scale up`, one failed level decides, so that is sat first."""
        top = against and against.verdict and against.verdict.name == "scale up"
        seen = experiment.provisional
        first = level_named(self.state, seen.failed) if top and seen else None
        stage = f"{'rival' if experiment is self.best else 'confirm'} {self.best.number}"
        request = self.stages.request(experiment, self.drawn.stream)
        request = request.on_seeds(self.drawn.seeds)
        runner = partial(_Runner, workers=self.state.workers.size, closing=closing, first=first)
        exam = yield from self.stages.sit(stage, request, runner)
        return exam.evolve(verdict=exam.verdict or judge(exam))

    def _on_another_form(self, confirmed: Exam) -> Activity[str | None]:
        """What it loses when it is trained again on tasks of another layout, on one seed."""
        usual = {name: x for name, x in heights(confirmed).items() if x >= NOTABLE}
        gate = reshaped(self.state.gate, SHIFTS[self.state.loop.hidden_seed % len(SHIFTS)])
        names = {x.name for name in usual for x in gate.lineage(gate.level(name))}
        if not (levels := [level for level in gate.levels if level.name in names]):
            return None
        asked = {"gate": gate, "levels": tuple(x.name for x in levels), "arms": (CANDIDATE,)}
        asked |= {"stream": SELECTION, "rivals": {}, "finish": True, "command": ""}
        request = confirmed.request.on_seeds(1).evolve(**asked)
        runner = partial(_Runner, workers=self.state.workers.size, closing=True)
        exam = yield from self.stages.sit(
            RESHAPED, request, runner, audits=audit_levels(gate, levels)
        )
        if mishap := trouble(exam):
            return f"it ended as {mishap[0]}"
        other = heights(exam)
        fallen = [name for name, height in usual.items() if other.get(name, 0) < KEPT * height]
        return f"it loses most of its score on {', '.join(fallen)}" if fallen else None

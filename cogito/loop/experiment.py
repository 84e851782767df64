"""One experiment, from its cheapest test to its dearest.

Each step is stored before and after it runs, so one that is begun again goes on where it was.
"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cogito.analysis.frontier import rival_keys
from cogito.analysis.verdict import judge
from cogito.config.overrides import described, flat, own_code, vary
from cogito.exam.check import CheckReport, run_check
from cogito.exam.dry_run import plan_dry_run
from cogito.exam.runner import ExamRunner, fit_arms
from cogito.execution.scheduler import Activity, JobFailed
from cogito.loop.ranking import advantage, gap, lost, outranks, provisional, scored_cost
from cogito.loop.state import LoopState, request_in_loop
from cogito.report.units import duration
from cogito.specs.base import InputError
from cogito.specs.exam import Exam, Request, TrialKey
from cogito.specs.gate import CANDIDATE, FINAL, SELECTION
from cogito.specs.loop import Confirmation, Ending, Experiment, Proposal
from cogito.specs.results import ACCIDENTS, Wiring
from cogito.specs.size import SIZES
from cogito.store.runs import new_id, now

# Step sizes within this ratio of each other do not make another design.
SAME_STEP = 1.1


class OutOfExams(Exception):
    pass


class ExperimentRunner:
    def __init__(self, state: LoopState, number: int) -> None:
        self.state, self.number = state, number
        self.wiring: Wiring | None = None

    @property
    def record(self) -> Experiment:
        return self.state.experiments[self.number - 1]

    def activity(self) -> Activity[None]:
        with suppress(OutOfExams):
            if not self.record.outcome:
                try:
                    outcome, detail = yield from self._decide()
                except JobFailed as failed:
                    outcome, detail = failed.failure.outcome, failed.failure.detail
                except InputError as error:
                    outcome, detail = "refused", str(error)
                self.state.decide(self.number, outcome, detail)
            if self.record.reign is not None:
                self._queue_controls()
                yield from self._scale_up()
            self._note(done=True)

    def _note(self, **fields: Any) -> None:
        self.state.update(self.number, **fields)

    def _decide(self) -> Activity[tuple[Ending, str]]:
        state, record = self.state, self.record
        self._reserve("gate")
        what = described(record.change) or record.design.name
        state.say(f"{self.number}: {what}. {record.hypothesis}")
        request = self._request(record)
        checked = yield from run_check(request, state.template.hardware, self._limit(request))
        if failure := self._screen(checked):
            return failure
        exam = yield from self._sit("gate", request)
        parent = state.exam(state.experiments[record.parent - 1]) if record.parent else None
        self._note(provisional=provisional(exam, parent), scored_cost=scored_cost(exam))
        if trouble := _trouble(exam):
            return trouble
        assert exam.verdict
        told = f"Provisionally {exam.verdict.name}: {exam.verdict.reasons[0]}"
        if record.parent is None:
            return "start", told
        while outranks(rival := state.exam(state.best), exam) or advantage(rival, exam):
            if not state.challenged:
                with state.challenge():
                    return (yield from self._confirm(state.best))
            best = state.best.number
            while state.challenged and state.best.number == best:
                yield {}
        return "no better", told

    def _screen(self, checked: CheckReport) -> tuple[Ending, str] | None:
        if checked.outcome != "finished":
            return checked.outcome, checked.faults[0].removeprefix(f"{checked.outcome}: ")
        if not checked.signature:
            return "unsound", checked.faults[0]
        if checked.faults:
            return "refused", checked.faults[0]
        self.wiring, cost = checked.wiring, checked.costs[max(checked.costs)]
        for other in self.state.experiments:
            ratio = other.design.step_scale / self.record.design.step_scale
            if (
                other.number != self.number
                and other.signature
                and other.signature.matches(checked.signature)
                and other.cost
                and other.cost.read_operations == cost.read_operations
                and 1 / SAME_STEP < ratio < SAME_STEP
            ):
                same = "It runs the same operations from the same kind of weights as experiment"
                return "copy", f"{same} {other.number}."
        self._note(signature=checked.signature, cost=cost)
        return None

    def _confirm(self, best: Experiment) -> Activity[tuple[Ending, str]]:
        drawn = self.record.confirmation
        if not drawn or drawn.rival != best.number:
            drawn = Confirmation(rival=best.number, stream=f"{FINAL}-{secrets.token_hex(8)}")
            self._note(confirmation=drawn)
        self.state.say(f"{self.number}: seems to beat {best.number}. Confirming on hidden seeds.")
        request = self._request(self.record, drawn.stream)
        ours = yield from self._sit(f"confirm {best.number}", request)
        if trouble := _trouble(ours):
            return trouble
        theirs = yield from self._sit(f"rival {best.number}", self._request(best, drawn.stream))
        assert ours.verdict and theirs.verdict
        lead, verdicts = gap(theirs, ours), (ours.verdict.name, theirs.verdict.name)
        found = {"gap": lead, "verdict": verdicts[0], "rival_verdict": verdicts[1]}
        self._note(confirmation=drawn.evolve(**found))
        told = f"On {len(ours.request.seeds)} hidden seeds it is {verdicts[0]}, and experiment "
        told += f"{best.number} is {verdicts[1]}"
        # An accident of the best's is no evidence against it, unless it has never run well.
        mishap = _trouble(theirs)
        if mishap and mishap[0] in ACCIDENTS and best.outcome in ("start", "new best"):
            return "unconfirmed", f"{told}, by accident: {mishap[0]}."
        if why := advantage(theirs, ours):
            return "new best", f"{told}: {why}."
        if levels := lost(theirs, ours):
            return "unconfirmed", f"{told}. It does not pass {', '.join(levels)}, as the best does."
        return "unconfirmed", f"{told}. Its lead of {lead or 'nothing'} is not enough."

    def _queue_controls(self) -> None:
        """The boring control: the parent with each change alone."""
        record = self.record
        if not record.parent or len(record.change) < 2:
            return
        for key in sorted(record.change.keys() & flat(record.design).keys()):
            change = {key: record.change[key]}
            with suppress(InputError):  # it is an option of a kind that the parent lacks
                control = Proposal(
                    design=vary(self.state.experiments[record.parent - 1].design, change),
                    parent=record.parent,
                    hypothesis=f"{described(change)} alone explains experiment {self.number}.",
                    refuted_if=f"It falls short of experiment {self.number}.",
                    proposer="control",
                )
                self.state.queue(control)

    def _scale_up(self) -> Activity[None]:
        """Size by size while it earns `scale up`, if that takes at most half of the time left."""
        state, record = self.state, self.record
        earned = record.confirmation or record.provisional
        if not earned or earned.verdict != "scale up" or state.limits.hours is None:
            return
        sizes = state.template.request.sizes
        larger = [name for name in SIZES if state.gate.size(name).parameters > sizes[-1].parameters]
        for count, name in enumerate(larger, 1):
            stage, names = f"size {name}", [*(size.name for size in sizes), *larger[:count]]
            request = self._request(record, sizes=names)
            if stage not in self.record.exams:
                try:
                    yield from fit_arms(request)
                    blank = self._blank(request)
                    at_once = state.workers.at_once(not request.small)
                    planned = yield from plan_dry_run(blank, state.journal.runs, at_once)
                    needs = f"it needs about {duration(planned.seconds)}"
                    obstacle = needs if planned.seconds > state.seconds_left / 2 else ""
                except InputError as error:
                    obstacle = str(error)
                if obstacle:
                    return self._note(larger=self.record.larger | {name: f"not run: {obstacle}"})
            exam = yield from self._sit(stage, request)
            assert exam.verdict
            self._note(larger=self.record.larger | {name: exam.verdict.name})
            if exam.verdict.name != "scale up" or state.best.number != self.number:
                return

    def _request(
        self, experiment: Experiment, stream: str = SELECTION, sizes: Sequence[str] = ()
    ) -> Request:
        file = str(self.state.journal.write_design(loop := self.state.loop, experiment))
        return request_in_loop(loop, self.state.gate, experiment.design, file, stream, sizes)

    def _limit(self, request: Request) -> float | None:
        proposed = own_code(request.design) not in (None, own_code(self.state.loop.start))
        return self.state.code_seconds if proposed else None

    def _reserve(self, stage: str) -> str:
        if stage not in self.record.exams:
            if self.state.out_of_exams:
                raise OutOfExams
            self._note(exams=self.record.exams | {stage: new_id(10)})
        return self.record.exams[stage]

    def _blank(self, request: Request) -> Exam:
        wiring = self.wiring if request.design == self.record.design else None
        fields = {"request": request, "created": now(), "first_started": now(), "wiring": wiring}
        assert self.state.workers.hardware
        hardware = request.suited(self.state.workers.hardware)
        return self.state.template.evolve(**fields | {"hardware": hardware})

    def _sit(self, stage: str, request: Request) -> Activity[Exam]:
        exam = self._blank(request).evolve(id=self._reserve(stage))
        if earlier := (runs := self.state.journal.runs).get(exam.id):
            if earlier.verdict:
                return earlier
            exam = exam.evolve(**earlier.model_dump(include={"first_started", "seconds"}))
        return (yield from _CheapestFirst(exam, runs, self._limit(request)).activity())


class _CheapestFirst(ExamRunner):
    def wanted(self) -> list[TrialKey]:
        """The first level alone, and then the rest."""
        request = self.exam.request
        first = [key for key in request.keys if key.level == request.levels[0]]
        rest = request.keys + rival_keys(self.exam, request.seeds)
        return rest if {r.key for r in self.exam.results}.issuperset(first) else first

    def finished(self) -> bool:
        """A confirmation sits every level, since none that the best passes may be lost."""
        whole = not self.exam.request.provisional and judge(self.exam).name == "promising"
        return not whole and super().finished()


def _trouble(exam: Exam) -> tuple[Ending, str] | None:
    for result in exam.results:
        if result.key.arm == CANDIDATE and result.outcome != "finished":
            return result.outcome, f"On {result.key.level}: {result.detail}"
    return None

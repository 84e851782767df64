"""One experiment, from its cheapest test to its dearest.

Each step is stored before and after it runs, so one that is begun again goes on where it was.
"""

from contextlib import suppress
from functools import partial

from cogito.config.overrides import described, flat, vary
from cogito.exam.check import CheckReport, run_check
from cogito.exam.dry_run import plan_dry_run
from cogito.exam.runner import fit_arms
from cogito.execution.scheduler import Activity, JobFailed
from cogito.loop.confirmation import Challenge
from cogito.loop.ranking import promise, provisional, scored_cost, seems_better
from cogito.loop.screening import Screening, likeliest_failure, worth_sitting
from cogito.loop.stages import OutOfExams, Stages, trouble
from cogito.report.units import duration
from cogito.specs.base import InputError
from cogito.specs.loop import Ending, Proposal
from cogito.specs.size import SIZES

# Step sizes within this ratio of each other do not make another design.
SAME_STEP = 1.1


class ExperimentRunner(Stages):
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
            self.note(done=True)

    def _decide(self) -> Activity[tuple[Ending, str]]:
        state, record = self.state, self.record
        if "gate" not in record.exams and not state.out_of_exams:
            self.note(first_level=likeliest_failure(state, record))
        self.reserve("gate")
        what = described(record.change) or record.design.name
        state.say(f"{self.number}: {what}. {record.hypothesis}")
        request = self.request(record)
        checked = yield from run_check(request, state.template.hardware, self.limit(request))
        if failure := self._screen(checked):
            return failure
        earns = partial(worth_sitting, state, self.record)
        screening = partial(Screening, first=self.record.first_level, earns=earns)
        request = request.evolve(hasty=record.parent is not None)
        exam = yield from self.sit("gate", request, screening if record.parent else Screening)
        parent = state.exam(state.experiment(record.parent)) if record.parent else None
        self.note(provisional=(seen := provisional(exam, parent)), scored_cost=scored_cost(exam))
        if mishap := trouble(exam):
            return mishap
        told = f"Provisionally {seen.verdict}: {seen.reasons[0]}"
        if record.parent is None:
            return "start", told
        with state.in_line(self.number, promise(exam)):
            while seems_better(state.exam(best := state.best), exam):
                if state.may_challenge(self.number):
                    with state.challenge():
                        return (yield from Challenge(self, best).activity())
                while state.best.number == best.number and not state.may_challenge(self.number):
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
        self.note(signature=checked.signature, cost=cost)
        return None

    def _queue_controls(self) -> None:
        """The boring control: the parent with each change alone."""
        record = self.record
        if not record.parent or len(record.change) < 2:
            return
        for key in sorted(record.change.keys() & flat(record.design).keys()):
            change = {key: record.change[key]}
            with suppress(InputError):  # it is an option of a kind that the parent lacks
                control = Proposal(
                    design=vary(self.state.experiment(record.parent).design, change),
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
            request = self.request(record, sizes=names)
            if stage not in self.record.exams:
                try:
                    yield from fit_arms(request)
                    blank = self.blank(request)
                    at_once = state.workers.at_once(not request.small)
                    planned = yield from plan_dry_run(blank, state.journal.runs, at_once)
                    needs = f"it needs about {duration(planned.seconds)}"
                    obstacle = needs if planned.seconds > state.seconds_left / 2 else ""
                except InputError as error:
                    obstacle = str(error)
                if obstacle:
                    return self.note(larger=self.record.larger | {name: f"not run: {obstacle}"})
            exam = yield from self.sit(stage, request, Screening)
            assert exam.verdict
            self.note(larger=self.record.larger | {name: exam.verdict.name})
            if exam.verdict.name != "scale up" or state.best.number != self.number:
                return

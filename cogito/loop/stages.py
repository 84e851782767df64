"""The exams of one experiment. Each is stored under the name of its stage before it is sat."""

from collections.abc import Callable, Sequence
from typing import Any

from cogito.config.overrides import own_code
from cogito.exam.runner import ExamRunner
from cogito.execution.scheduler import Activity
from cogito.loop.state import LoopState, request_in_loop
from cogito.specs.exam import Exam, Request
from cogito.specs.gate import CANDIDATE, SELECTION
from cogito.specs.loop import RESHAPED, Ending, Experiment
from cogito.specs.results import Wiring
from cogito.store.runs import Runs, new_id, now

Runner = Callable[[Exam, Runs, float | None], ExamRunner]


class OutOfExams(Exception):
    pass


class Stages:
    def __init__(self, state: LoopState, number: int) -> None:
        self.state, self.number = state, number
        self.wiring: Wiring | None = None

    @property
    def record(self) -> Experiment:
        return self.state.experiment(self.number)

    def note(self, **fields: Any) -> None:
        self.state.update(self.number, **fields)

    def request(
        self, experiment: Experiment, stream: str = SELECTION, sizes: Sequence[str] = ()
    ) -> Request:
        file = str(self.state.journal.write_design(loop := self.state.loop, experiment))
        return request_in_loop(loop, self.state.gate, experiment.design, file, stream, sizes)

    def limit(self, request: Request) -> float | None:
        proposed = own_code(request.design) not in (None, own_code(self.state.loop.start))
        return self.state.code_seconds if proposed else None

    def reserve(self, stage: str) -> str:
        if stage not in self.record.exams:
            if self.state.out_of_exams and stage != RESHAPED:
                raise OutOfExams
            self.note(exams=self.record.exams | {stage: new_id(10)})
        return self.record.exams[stage]

    def blank(self, request: Request) -> Exam:
        wiring = self.wiring if request.design == self.record.design else None
        fields = {"request": request, "created": now(), "first_started": now(), "wiring": wiring}
        assert self.state.workers.hardware
        hardware = request.suited(self.state.workers.hardware)
        return self.state.template.evolve(**fields | {"hardware": hardware})

    def sit(self, stage: str, request: Request, runner: Runner, **fields: Any) -> Activity[Exam]:
        exam = self.blank(request).evolve(id=self.reserve(stage), **fields)
        if earlier := (runs := self.state.journal.runs).get(exam.id):
            if earlier.verdict:
                return earlier
            exam = exam.evolve(**earlier.model_dump(include={"first_started", "seconds"}))
        return (yield from runner(exam, runs, self.limit(request)).activity())


def trouble(exam: Exam) -> tuple[Ending, str] | None:
    for result in exam.results:
        if result.key.arm == CANDIDATE and result.outcome != "finished":
            return result.outcome, f"On {result.key.level}: {result.detail}"
    return None

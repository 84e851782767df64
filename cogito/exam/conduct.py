"""Work through an exam's agenda, and store the exam as each result arrives."""

import time
from collections.abc import Callable, Sequence

from cogito.exam.dispatch import Activity, Dispatcher, run
from cogito.exam.plan import Plan
from cogito.exam.progress import Status, Watcher
from cogito.exam.workers import Workers
from cogito.specs.exam import Exam, Seat

# Given the exam as it stands: the seats that it wants, and whether to go on working at them.
Agenda = Callable[[Exam], tuple[Sequence[Seat], bool]]


class Conduct:
    """`save` stores the exam as it stands, if that takes more than replacing it."""

    def __init__(
        self, plan: Plan, agenda: Agenda, save: Callable[[Exam], object] | None = None
    ) -> None:
        self.plan, self.agenda, self.save = plan, agenda, save or plan.runs.save
        self.exam = plan.exam
        self.seats: Sequence[Seat] = ()

    def activity(self) -> Activity[Exam]:
        plan, began = self.plan, time.monotonic()
        while True:
            results, orders = plan.survey(self.seats)
            self.exam = self.exam.model_copy(update={"results": tuple(results)})
            wanted, going = self.agenda(self.exam)
            if wanted != self.seats:
                self.seats = wanted
                continue
            if not self.exam.verdict:
                seconds = plan.exam.seconds + time.monotonic() - began
                self.exam = self.exam.model_copy(update={"seconds": seconds})
            self.save(self.exam)
            if not (going and orders):
                return self.exam
            if news := (yield orders):
                plan.note(*news)

    def run(self, workers: Workers, watch: Watcher) -> Exam:
        at_once = max(1, workers.at_once(not self.exam.request.small))

        def show(dispatcher: Dispatcher) -> None:
            watch(Status(self.exam, self.seats, tuple(dispatcher.running.values()), at_once))

        return run(workers, self.activity(), show)

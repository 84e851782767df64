"""Keep the workers busy with a plan's jobs, and store each result as it arrives."""

import time
from collections.abc import Callable, Sequence

from cogito.exam.plan import Order, Plan
from cogito.exam.pool import Pool
from cogito.exam.progress import Running, Status, Watcher
from cogito.specs.exam import Exam, Result, Seat
from cogito.specs.jobs import Progress

# Given the exam as it stands: the seats that it wants, and whether to go on working at them.
Agenda = Callable[[Exam], tuple[Sequence[Seat], bool]]


def dispatch(
    plan: Plan, pool: Pool, agenda: Agenda, watch: Watcher, kept: Sequence[Result] = ()
) -> Exam:
    """Run until the agenda is done. `kept` are earlier results, which stay as they are."""
    exam, began = plan.exam, time.monotonic()
    orders: dict[str, Order] = {}
    running: dict[str, Running] = {}
    seats: Sequence[Seat] = ()
    changed = True
    try:
        while True:
            while changed:
                results, waiting = plan.survey(seats)
                exam = exam.model_copy(update={"results": (*kept, *results)})
                wanted, going = agenda(exam)
                changed, seats = wanted != seats, wanted
                if not changed:
                    if not exam.verdict:
                        seconds = plan.exam.seconds + time.monotonic() - began
                        exam = exam.model_copy(update={"seconds": seconds})
                    plan.runs.save(exam)
                    changed = going and not _start(plan, pool, waiting, orders, running)
            if not (going and running):
                watch(Status(exam, seats, (), pool.size))
                return exam
            watch(Status(exam, seats, tuple(running.values()), pool.size))
            for key, news in pool.poll():
                if isinstance(news, Progress):
                    running[key] = running[key].updated(news)
                else:
                    plan.record(orders.pop(key), news)
                    del running[key]
                    changed = True
    finally:
        pool.cancel()


def _start(
    plan: Plan,
    pool: Pool,
    waiting: dict[str, Order],
    orders: dict[str, Order],
    running: dict[str, Running],
) -> bool:
    """Fill the idle workers. False if weights were found to be gone, which changes the plan."""
    for key, order in waiting.items():
        if key not in running and len(running) < pool.size:
            weights = None
            if order.job.weights and (weights := plan.weights(order)) is None:
                return False
            pool.submit(key, order.job, weights)
            orders[key], running[key] = order, Running(order.seat)
    return True

"""Keep the workers busy with the jobs that one or more activities want.

An activity is a generator. It yields the orders that it wants now, and is resumed with the result
of one of them, or with nothing. A job that several want runs once, and one that none wants stops.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from cogito.exam.progress import Running
from cogito.exam.workers import Echo, Workers
from cogito.specs.base import InputError, fingerprint
from cogito.specs.exam import Seat
from cogito.specs.jobs import Failure, Job, Progress

# A lost worker is no fault of the job, which is given to another this many times.
RETRIES = 2

T = TypeVar("T")


class Gone(Exception):
    """The weights that a job starts from are gone, and its activity has changed its plan."""


class Unmet(InputError):
    """A required job failed."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


@dataclass(frozen=True)
class Order:
    job: Job
    seat: Seat | None = None
    weights: Callable[[], bytes | None] = lambda: None
    keep: Callable[[Any], Any] = lambda news: news  # stores a result, and gives what is passed on
    limit: float | None = None  # seconds
    large: bool = False  # it needs a GPU to itself
    resume: Callable[[Job], Job] = lambda job: job  # gives the job its checkpoint, as it starts
    note: Callable[[bytes], None] = lambda checkpoint: None


Activity = Generator[dict[str, Order], tuple[str, Any] | None, T]


class Dispatcher:
    """Earlier activities, and their earlier orders, go first."""

    def __init__(self, workers: Workers, say: Echo | None = None) -> None:
        self.workers, self.say = workers, say or workers.echo
        self.wants: dict[Activity[Any], dict[str, Order]] = {}
        self.ended: dict[Activity[Any], Any] = {}
        self.running: dict[str, Running] = {}
        self._losses: dict[str, int] = {}

    def add(self, activity: Activity[Any]) -> None:
        self._resume(activity, None)

    def close(self) -> None:
        """End the unfinished activities now. As Python shuts down, they could not unwind."""
        for activity in self.wants:
            activity.close()

    @property
    def spare(self) -> int:
        """Workers that no order is waiting for."""
        return self.workers.size - len({key for orders in self.wants.values() for key in orders})

    def tick(self) -> None:
        """Start what can be started, and wait a moment for news."""
        for activity in [activity for activity, orders in self.wants.items() if not orders]:
            self._resume(activity, None)
        self._fill()
        for key, news in self.workers.poll():
            if key not in self.running:
                continue
            if isinstance(news, Progress):
                self.running[key] = self.running[key].updated(news)
                order = next((orders[key] for orders in self.wants.values() if key in orders), None)
                if order and news.checkpoint:
                    order.note(news.checkpoint)
            else:
                del self.running[key]
                self._finish(key, news)
        for key in self.running.keys() - {key for orders in self.wants.values() for key in orders}:
            self.workers.cancel(key)
            del self.running[key]

    def _fill(self) -> None:
        for activity, orders in list(self.wants.items()):
            for key, order in orders.items():
                if key in self.running or len(self.running) >= self.workers.size:
                    continue
                if not self.workers.has_room(order.large):
                    return None  # or small jobs would keep a large one waiting for good
                try:
                    job, weights = order.resume(order.job), order.weights()
                    self.workers.submit(key, job, weights, order.limit, order.large)
                except Gone as gone:
                    self.say(str(gone))
                    self._resume(activity, None)
                    return self._fill()
                self.running[key] = Running(order.seat)

    def _finish(self, key: str, news: Any) -> None:
        if not (waiting := [activity for activity, orders in self.wants.items() if key in orders]):
            return
        kept = self.wants[waiting[0]][key].keep(news)
        if isinstance(news, Failure) and news.outcome == "worker lost":
            self._losses[key] = self._losses.get(key, 0) + 1
            if self._losses[key] <= RETRIES:
                return self.say(f"Worker lost: {news.detail}. Its job will run again.")
        for activity in waiting:
            self._resume(activity, (key, kept))

    def _resume(self, activity: Activity[Any], news: tuple[str, Any] | None) -> None:
        try:
            self.wants[activity] = activity.send(news)
        except StopIteration as ending:
            self.wants.pop(activity, None)
            self.ended[activity] = ending.value


def run(
    workers: Workers, activity: Activity[T], watch: Callable[[Dispatcher], None] = lambda _: None
) -> T:
    with closing(Dispatcher(workers)) as dispatcher:
        dispatcher.add(activity)
        while dispatcher.wants:
            dispatcher.tick()
            watch(dispatcher)
    watch(dispatcher)
    return dispatcher.ended[activity]


def gather(
    jobs: Sequence[Job], limit: float | None = None, large: bool = False
) -> Activity[list[Any]]:
    """These jobs' results or failures, in order."""
    keys, results = [fingerprint(job.handler, job) for job in jobs], dict[str, Any]()
    orders = {
        key: Order(job, limit=limit, large=large) for key, job in zip(keys, jobs, strict=True)
    }
    while waiting := {key: order for key, order in orders.items() if key not in results}:
        if news := (yield waiting):
            results[news[0]] = news[1]
    return [results[key] for key in keys]


def require(
    jobs: Sequence[Job], limit: float | None = None, large: bool = False
) -> Activity[list[Any]]:
    """Like `gather`, for jobs that fail only if the user's input is at fault."""
    results = yield from gather(jobs, limit, large)
    for result in results:
        if isinstance(result, Failure):
            raise Unmet(result)
    return results

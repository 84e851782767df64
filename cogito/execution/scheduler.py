"""Keep the workers busy with the jobs that one or more activities want, and store what they give.

An activity is a generator. It yields the jobs that it wants now, by fingerprint, and is resumed
with the result of one of them, or with nothing. A job that several want runs once, and one that
none wants stops.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cogito.config.versions import check_unchanged
from cogito.execution.executor import Echo, Executor
from cogito.execution.progress import Running
from cogito.specs.base import InputError, fingerprint
from cogito.specs.exam import TrialKey
from cogito.specs.jobs import Failure, Job, Progress, StudentJob, SurveyJob, TrainJob
from cogito.specs.results import Score, Trial

if TYPE_CHECKING:  # `check` and a cluster's workers have no database
    from cogito.store.runs import Runs

# A lost worker is no fault of the job, which is given to another this many times.
RETRIES = 2


class JobFailed(InputError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


class WeightsMissing(NamedTuple):
    """What an activity is told in place of a result, when a job's weights are gone."""

    digest: str


class JobRequest(NamedTuple):
    job: Job
    limit: float | None = None  # seconds
    large: bool = False  # it needs a GPU to itself
    key: TrialKey | None = None  # with one, its result is stored
    # Stored work that is older than this, or has one of these ids, cannot stand for it.
    since: datetime | None = None
    excluding: frozenset[str] = frozenset()
    patient: bool = False  # it takes only a worker that no other job wants


type Activity[T] = Generator[dict[str, JobRequest], tuple[str, Any] | None, T]


class Scheduler:
    """Earlier activities, and their earlier jobs, go first."""

    def __init__(
        self, workers: Executor, runs: "Runs | None" = None, say: Echo | None = None
    ) -> None:
        self.workers, self.runs, self.say = workers, runs, say or workers.echo
        self.wants: dict[Activity[Any], dict[str, JobRequest]] = {}
        self.ended: dict[Activity[Any], Any] = {}
        self.running: dict[str, Running] = {}
        self._losses: dict[str, int] = {}
        self._without_graphs: set[str] = set()

    def add(self, activity: Activity[Any]) -> None:
        self._resume(activity, None)

    def close(self) -> None:
        """End the unfinished activities now. As Python shuts down, they could not unwind."""
        for activity in self.wants:
            activity.close()

    @property
    def _wanted(self) -> set[str]:
        return {name for requests in self.wants.values() for name in requests}

    @property
    def spare(self) -> int:
        """Workers that no job is waiting for, but for patient ones."""
        pressing = {name for own in self.wants.values() for name, x in own.items() if not x.patient}
        return self.workers.size - len(pressing)

    def tick(self) -> None:
        """Start what can be started, and wait a moment for news."""
        for activity in [activity for activity, requests in self.wants.items() if not requests]:
            self._resume(activity, None)
        self._fill()
        for name, news in self.workers.poll():
            if name in self.running and isinstance(news, Progress):
                self.running[name] = self.running[name].updated(news)
                if self.runs and news.checkpoint:
                    self.runs.checkpoints.put(name, news.checkpoint)
            elif self.running.pop(name, None):
                self._finish(name, news)
        for name in self.running.keys() - self._wanted:
            self.workers.cancel(name)
            del self.running[name]

    def _fill(self) -> None:
        wanted = [(activity, *job) for activity, own in self.wants.items() for job in own.items()]
        for activity, name, request in sorted(wanted, key=lambda entry: entry[2].patient):
            if name in self.running or len(self.running) >= self.workers.size:
                continue
            if not self.workers.has_room(request.large):
                return None  # or small jobs would keep a large one waiting for good
            job = request.job.evolve(graphs=name not in self._without_graphs)
            weights, runs = None, self.runs
            digest = job.weights if isinstance(job, StudentJob) else None
            if runs and digest and (weights := runs.weights.get(digest)) is None:
                path = runs.weights.path(digest)
                self.say(f"{path} is missing or damaged, so its trial is trained again.")
                self._resume(activity, (name, WeightsMissing(digest)))
                return self._fill()
            if runs and isinstance(job, TrainJob):
                checkpoint = runs.checkpoints.get(name, request.since)
                job = job.evolve(checkpoint=checkpoint)
            self.workers.submit(name, job, weights, request.limit, request.large)
            self.running[name] = Running(request.key)

    def _finish(self, name: str, news: Any) -> None:
        if not (waiting := [activity for activity, own in self.wants.items() if name in own]):
            return
        request, result = self.wants[waiting[0]][name], news
        if isinstance(news, Failure) and news.cause:
            if not isinstance(request.job, SurveyJob):
                self._without_graphs |= {name} if news.cause == "graph" else set()
                how = " without graphs" * (news.cause == "graph")
                return self.say(f"{news.detail}. The job will run again{how}.")
            news = result = Failure(outcome="crashed", detail=f"{news.detail}.")
        if self.runs and request.key:
            check_unchanged()
            kind = Trial if isinstance(request.job, TrainJob) else Score
            if isinstance(news, Failure):
                result = kind(outcome=news.outcome, detail=news.detail)
            elif kind is Trial:
                result, weights = news
                if weights:
                    self.runs.weights.put(weights)
            result = self.runs.add(name, result, request.since, request.excluding)
        if isinstance(news, Failure) and news.outcome == "worker lost":
            self._losses[name] = self._losses.get(name, 0) + 1
            if self._losses[name] <= RETRIES:
                return self.say(f"Worker lost: {news.detail}. Its job will run again.")
        for activity in waiting:
            self._resume(activity, (name, result))

    def _resume(self, activity: Activity[Any], news: tuple[str, Any] | None) -> None:
        try:
            self.wants[activity] = activity.send(news)
        except StopIteration as ending:
            self.wants.pop(activity, None)
            self.ended[activity] = ending.value


def run[T](
    workers: Executor,
    activity: Activity[T],
    runs: "Runs | None" = None,
    watch: Callable[[Scheduler], None] = lambda _: None,
) -> T:
    with closing(Scheduler(workers, runs)) as scheduler:
        scheduler.add(activity)
        while scheduler.wants:
            scheduler.tick()
            watch(scheduler)
    watch(scheduler)
    return scheduler.ended[activity]


def gather(
    jobs: Sequence[Job], limit: float | None = None, large: bool = False
) -> Activity[list[Any]]:
    """These jobs' results or failures, in order."""
    names, results = [fingerprint(job.handler, job) for job in jobs], dict[str, Any]()
    requests = {name: JobRequest(job, limit, large) for name, job in zip(names, jobs, strict=True)}
    while waiting := {name: request for name, request in requests.items() if name not in results}:
        if news := (yield waiting):
            results[news[0]] = news[1]
    return [results[name] for name in names]


def require(
    jobs: Sequence[Job], limit: float | None = None, large: bool = False
) -> Activity[list[Any]]:
    """Like `gather`, for jobs that fail only if the user's input is at fault."""
    results = yield from gather(jobs, limit, large)
    for result in results:
        if isinstance(result, Failure):
            raise JobFailed(result)
    return results

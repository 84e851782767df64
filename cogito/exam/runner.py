"""One exam, from request to verdict."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cogito.analysis.early_stop import out_of_reach, owed, settled
from cogito.analysis.seeds import wanted_keys
from cogito.analysis.verdict import judge
from cogito.config.versions import job_fingerprint
from cogito.exam.rivals import candidates_state, with_rivals
from cogito.execution.executor import Executor
from cogito.execution.progress import Status, Watcher
from cogito.execution.scheduler import (
    Activity,
    JobRequest,
    Scheduler,
    WeightsMissing,
    gather,
    require,
    run,
)
from cogito.specs.base import InputError
from cogito.specs.exam import Exam, Request, Result, TrialKey
from cogito.specs.gate import CANDIDATE, NO_MEMORY
from cogito.specs.jobs import FitJob, ScoreJob, SurveyJob, TrainJob, WiringJob
from cogito.specs.results import Hardware, Score, Trial, Wiring
from cogito.stats import guessing
from cogito.store.runs import Runs, Stored, new_id, now
from cogito.tasks.audit import audit_levels


def run_exam(
    request: Request, database: Path, workers: Executor, device: str | None, watch: Watcher
) -> Exam:
    """Run the exam, or go on with it if the same request was interrupted."""
    began = time.monotonic()
    exam = prepare(request, workers, device)
    runs = Runs(database, create=True)
    exam = run(workers, resumed(exam, runs))
    exam = exam.evolve(seconds=exam.seconds + time.monotonic() - began)
    return ExamRunner(exam, runs).run(workers, watch)


def resumed(exam: Exam, runs: Runs) -> Activity[Exam]:
    """With its wiring, and as the exam that was interrupted, if the same request was."""
    earlier = runs.unfinished(exam.request) or exam
    carried = {"id": earlier.id, "first_started": earlier.first_started, "seconds": earlier.seconds}
    return exam.evolve(**carried, wiring=(yield from _wiring(exam.request)))


def prepare(request: Request, workers: Executor, device: str | None, alone: bool = True) -> Exam:
    """Audit the levels and build every arm, so that bad input stops before anything is written."""
    began = now()
    workers.warm(len(request.arms))
    audits = audit_levels(request.gate, list(map(request.gate.level, request.levels)))
    hardware = find_hardware(workers, device, request, alone)
    run(workers, fit_arms(request))
    if workers.precision:
        request = request.evolve(command=f"{request.command} --precision {workers.precision}")
    times = {"created": began, "first_started": began}
    return Exam(id=new_id(10), **times, request=request, hardware=hardware, audits=audits)


def find_hardware(
    workers: Executor, device: str | None, request: Request, alone: bool = True
) -> Hardware:
    """`alone` says that the workers will run no other exam beside this one."""
    [hardware] = run(workers, require([SurveyJob(device=device, precision=workers.precision)]))
    trained = [level for level in map(request.gate.level, request.levels) if not level.weights_of]
    branches = len({level.name for level in trained} - {level.start_from for level in trained})
    at_once = branches * len(request.arms) * len(request.seeds) * len(request.sizes)
    workers.use(hardware, at_once if alone else None)
    return request.suited(hardware)


def fit_arms(request: Request, limit: float | None = None) -> Activity[None]:
    """Refuse an arm that cannot be built, and a control that cannot be fitted to the budget."""
    gate, levels = request.gate, list(map(request.gate.level, request.levels))
    jobs = {
        (arm, size.name, level.vocabulary, level.running): FitJob(
            design=request.design_of(arm), size=size, **level.tokens, empty_books=level.running
        )
        for size in request.sizes
        for arm in request.arms
        for level in levels
    }
    fits = yield from require(list(jobs.values()), limit)
    for ((arm, *_), job), fit in zip(jobs.items(), fits, strict=True):
        if arm != CANDIDATE and (miss := request.budget_miss(job.size.name, fit)):
            raise InputError(
                f"gate {gate.name}: the control {arm} {miss}. Change the size's parameters or "
                "shape, or give the control a design that can be fitted."
            )
    if gate.baselines:
        yield from candidates_state(request, limit)


def _wiring(request: Request) -> Activity[Wiring | None]:
    """None for a student that cannot run. Its first trial will record why."""
    level = request.gate.level(request.levels[0])
    job = WiringJob(
        design=request.design,
        size=request.sizes[0],
        **level.tokens,
        task=level.task,
        longest=request.gate.longest.length,
    )
    [wiring] = yield from gather([job])
    return wiring if isinstance(wiring, Wiring) else None


class ExamRunner:
    """Works out from what is stored which jobs the exam still needs, so it resumes as it runs.

    Work is known by its fingerprint, and two trials that need the same job share it. A subclass may
    want other trials, stop at another point, or store the exam in another way.
    """

    def __init__(self, exam: Exam, runs: Runs, limit: float | None = None) -> None:
        self.exam, self.runs, self.limit = exam, runs, limit  # seconds for a job of the candidate
        self.scoring_precision = exam.hardware.precision
        self.keys: Sequence[TrialKey] = ()
        self._own = {result.trial_id for result in exam.results}
        self._since = exam.first_started if exam.request.fresh else None
        self._done: dict[str, Stored[Any]] = {}
        self._lost: frozenset[str] = frozenset()  # trials whose weights are gone
        self.needed: dict[str, JobRequest] = {}

    def wanted(self) -> Sequence[TrialKey]:
        """Given the results so far."""
        exam, keys = self.exam, wanted_keys(self.exam)
        if exam.request.finish or not settled(exam):
            return keys
        kept = {*(result.key for result in exam.results), *owed(exam)}
        return [key for key in keys if key in kept]

    def finished(self) -> bool:
        return not self.exam.request.finish and settled(self.exam) and not owed(self.exam)

    def save(self, last: bool) -> None:
        self.runs.save(self.exam.evolve(verdict=judge(self.exam) if last else None))

    def status(self, scheduler: Scheduler) -> Status:
        at_once = max(1, scheduler.workers.at_once(not self.exam.request.small))
        own = (running for name, running in scheduler.running.items() if name in self.needed)
        return Status(self.exam, self.keys, tuple(own), at_once)

    def run(self, workers: Executor, watch: Watcher) -> Exam:
        return run(workers, self.activity(), self.runs, lambda x: watch(self.status(x)))

    def activity(self) -> Activity[Exam]:
        began = time.monotonic() - self.exam.seconds
        request = yield from with_rivals(self.exam.request, self.limit)
        self.exam = self.exam.evolve(request=request)
        while True:
            fields = {"results": self.stored(self.keys), "seconds": time.monotonic() - began}
            self.exam = self.exam.evolve(**fields)
            if (wanted := self.wanted()) != self.keys:
                self.keys = wanted
                continue
            self.save(last := not self.needed or self.finished())
            if last:
                return self.runs.exam(self.exam.id)
            if news := (yield self.needed):
                self._note(*news)

    def stored(self, keys: Sequence[TrialKey]) -> tuple[Result, ...]:
        """The results of these trials that are complete. The jobs that could start are noted."""
        self.needed = {}
        return tuple(filter(None, map(self._result, keys)))

    def _note(self, name: str, news: Stored[Any] | WeightsMissing) -> None:
        if not isinstance(news, WeightsMissing):
            self._done[name] = news
            return
        for name, stored in list(self._done.items()):
            if isinstance(stored.value, Trial) and stored.value.weights == news.digest:
                self._lost |= {self._done.pop(name).id}

    def _result(self, key: TrialKey) -> Result | None:
        level = self.exam.level(key.level)
        if not (trial := self._trial(key._replace(level=level.trained_at))):
            return None
        score, line = None, self.exam.audits[level.name].pass_line
        if trial.value.weights and trial.value.fit:
            job = ScoreJob(
                **self._common(key),
                precision=self.scoring_precision,
                weights=trial.value.weights,
                shape=trial.value.fit.shape,
                stream=self.exam.request.stream,
                books=self.exam.request.books(level, key.arm),
                # A stretch has no say, and takes only the books that were asked for.
                pass_line=None if level in self.exam.stretches else self._line(key),
                capacity=(level.capacity, line) if level.capacity else None,
            )
            if not (score := self._find(Score, key, job)):
                return None
        return Result(
            key=key,
            trial_id=trial.id,
            trial=trial.value,
            score_id=score.id if score else None,
            score=score.value if score else None,
            reused=max(trial.created, (score or trial).created) < self.exam.first_started,
        )

    def _trial(self, key: TrialKey) -> Stored[Trial] | None:
        level, parent = self.exam.level(key.level), None
        if level.start_from:
            parent = self._trial(key._replace(level=level.start_from))
            if not (parent and parent.value.weights):
                return None
        gate = self.exam.request.gate
        # A leak in a user's task or text may show no sign until late, so there it gets every step.
        blind = key.arm == NO_MEMORY and not (level.task.code.main or level.task.corpus)
        audit, hasty = (
            self.exam.audits[level.name],
            self.exam.request.hasty and key.arm == CANDIDATE,
        )
        futile_at = guessing(audit, level.recipe.check_books) if blind else None
        longer = [
            (x.few_books, x.length)
            for x in gate.levels
            if (x.weights_of, x.task) == (level.name, level.task)
            and x.gates
            and gate.stakes(x, key.arm)
            and not self.exam.request.capped(x, key.arm)
        ]
        job = TrainJob(
            **self._common(key),
            precision=self.exam.hardware.precision,
            weights=parent.value.weights if parent else None,
            size=self.exam.request.size(key.size),
            **level.tokens,
            recipe=level.recipe,
            pass_line=self._line(key),
            futile_at=out_of_reach(level, audit) if hasty else futile_at,
            hasty=hasty,
            further=max(longer, key=lambda pair: pair[1], default=None),
        )
        return self._find(Trial, key, job)

    def _common(self, key: TrialKey) -> dict[str, Any]:
        level, design = self.exam.level(key.level), self.exam.request.design_of(key.arm)
        relabels = self.exam.audits[self.exam.request.gate.lineage(level)[0].name].relabels
        relabel = level.vocabulary if relabels and not design.backbone else 0
        books = {"task": level.task, "length": level.length, "seed": key.seed, "relabel": relabel}
        return {"design": design, **books}

    def _line(self, key: TrialKey) -> float | None:
        staked = self.exam.request.gate.stakes(self.exam.level(key.level), key.arm)
        return self.exam.audits[key.level].pass_line if staked else None

    def _find[Work: (Trial, Score)](
        self, kind: type[Work], key: TrialKey, job: TrainJob | ScoreJob
    ) -> Stored[Work] | None:
        if (name := job_fingerprint(job)) not in self._done and name not in self.needed:
            if stored := self.runs.find(kind, name, self._since, self._lost, self._own):
                self._done[name] = stored
            else:
                limit = self.limit if key.arm == CANDIDATE else None
                large = not self.exam.request.small
                self.needed[name] = JobRequest(job, limit, large, key, self._since, self._lost)
        return self._done.get(name)

"""Work out, from what is stored, which jobs an exam's seats still need."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from cogito.exam.dispatch import Gone, Order
from cogito.specs.exam import Exam, Result, Seat
from cogito.specs.gate import CANDIDATE, NO_MEMORY
from cogito.specs.jobs import Failure, Job, ScoreJob, TrainJob
from cogito.specs.results import ACCIDENTS, Score, Trial
from cogito.specs.versions import check_unchanged, job_fingerprint
from cogito.store.runs import Runs, Stored, Work


class Plan:
    """Work is keyed by fingerprint, so two seats that need the same job share it."""

    def __init__(
        self,
        exam: Exam,
        runs: Runs,
        scoring_precision: str | None = None,
        limit: float | None = None,  # seconds, for each job of the candidate
    ) -> None:
        self.exam, self.runs, self._limit = exam, runs, limit
        self._scoring_precision = scoring_precision or exam.hardware.precision
        self._levels = exam.levels
        self._own = {result.trial_id for result in exam.results}
        self._done: dict[str, Stored[Any]] = {}
        self._since = exam.first_started if exam.request.fresh else None
        self._lost: set[str] = set()

    def survey(self, seats: Iterable[Seat]) -> tuple[list[Result], dict[str, Order]]:
        """The seats that are complete, and the jobs that could start now, in the seats' order."""
        orders: dict[str, Order] = {}
        results = [result for seat in seats if (result := self._result(seat, orders))]
        return results, orders

    def note(self, key: str, stored: Stored[Any]) -> None:
        self._done[key] = stored

    def _weights(self, digest: str | None) -> bytes | None:
        """What a job starts from. If that is gone, its trial is forgotten and trained again."""
        if not digest:
            return None
        if (data := self.runs.weights.get(digest)) is not None:
            return data
        for key, stored in list(self._done.items()):
            if isinstance(stored.value, Trial) and stored.value.weights == digest:
                self._lost.add(self._done.pop(key).id)
        path = self.runs.weights.path(digest)
        raise Gone(f"{path} is missing or damaged, so its trial is trained again.")

    def _resume(self, key: str, job: Job) -> Job:
        checkpoint = isinstance(job, TrainJob) and self.runs.checkpoints.get(key, self._since)
        return job.model_copy(update={"checkpoint": checkpoint}) if checkpoint else job

    def _store(self, kind: type[Work], key: str, news: Any) -> Stored[Work]:
        check_unchanged()
        if isinstance(news, Failure):
            news = kind(outcome=news.outcome, detail=news.detail)
        elif kind is Trial:
            news, weights = news
            if weights:
                self.runs.weights.put(weights)
        stored = self.runs.add(key, news, self._since, self._lost)
        # Its checkpoint may be what it crashed on. Any other accident leaves that worth keeping.
        if news.outcome == "crashed" or news.outcome not in ACCIDENTS:
            self.runs.checkpoints.drop(key)
        return stored

    def _result(self, seat: Seat, orders: dict[str, Order]) -> Result | None:
        level = self._levels[seat.level]
        if not (trial := self._trial(seat._replace(level=level.trained_at), orders)):
            return None
        score = None
        if trial.value.weights and trial.value.fit:
            job = ScoreJob(
                **self._common(seat),
                precision=self._scoring_precision,
                weights=trial.value.weights,
                shape=trial.value.fit.shape,
                stream=self.exam.request.stream,
                books=level.books,
            )
            if not (score := self._find(Score, seat, job, orders)):
                return None
        return Result(
            seat=seat,
            trial_id=trial.id,
            trial=trial.value,
            score_id=score.id if score else None,
            score=score.value if score else None,
            reused=max(trial.created, (score or trial).created) < self.exam.first_started,
        )

    def _trial(self, seat: Seat, orders: dict[str, Order]) -> Stored[Trial] | None:
        request, level, parent = self.exam.request, self._levels[seat.level], None
        if level.start_from:
            parent = self._trial(seat._replace(level=level.start_from), orders)
            if not (parent and parent.value.weights):
                return None
        may_pass = seat.arm != NO_MEMORY and not level.guessable
        job = TrainJob(
            **self._common(seat),
            precision=self.exam.hardware.precision,
            weights=parent.value.weights if parent else None,
            size=request.size(seat.size),
            **level.tokens,
            recipe=level.recipe,
            pass_line=self.exam.audits[level.name].pass_line if may_pass else None,
        )
        return self._find(Trial, seat, job, orders)

    def _common(self, seat: Seat) -> dict[str, Any]:
        level, design = self._levels[seat.level], self.exam.request.design_of(seat.arm)
        return {"design": design, "task": level.task, "length": level.length, "seed": seat.seed}

    def _find(
        self, kind: type[Work], seat: Seat, job: TrainJob | ScoreJob, orders: dict[str, Order]
    ) -> Stored[Work] | None:
        key = job_fingerprint(job)
        if key not in self._done and key not in orders:
            if stored := self.runs.find(kind, key, self._since, self._lost, self._own):
                self._done[key] = stored
            else:
                orders[key] = Order(
                    job,
                    seat,
                    weights=partial(self._weights, job.weights),
                    keep=partial(self._store, kind, key),
                    limit=self._limit if seat.arm == CANDIDATE else None,
                    large=not self.exam.request.small,
                    resume=partial(self._resume, key),
                    note=partial(self.runs.checkpoints.put, key),
                )
        return self._done.get(key)

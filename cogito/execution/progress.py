"""How an exam stands while it runs, and a guess at the time that is left."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from cogito.specs.exam import Exam, TrialKey
from cogito.specs.jobs import Progress

# The share of its budget that an arm is assumed to use, until it has finished a trial.
USUAL_SHARE = 0.7


@dataclass(frozen=True)
class Running:
    key: TrialKey | None  # None for a job that is no trial
    progress: Progress = field(default_factory=lambda: Progress(phase="starting"))
    pace: float | None = None  # seconds for each step or book
    _first: tuple[float, int] = (0, 0)

    def updated(self, progress: Progress) -> "Running":
        now, (then, done) = time.monotonic(), self._first
        if (progress.phase, progress.attempt) != (self.progress.phase, self.progress.attempt):
            return Running(self.key, progress, None, (now, progress.done))
        pace = (now - then) / (progress.done - done) if progress.done > done else None
        return replace(self, progress=progress, pace=pace)


@dataclass(frozen=True)
class Status:
    exam: Exam
    keys: Sequence[TrialKey]
    running: Sequence[Running]
    workers: int

    def seconds_left(self) -> float | None:
        """From each arm's pace so far, assuming first tries. None until there is a pace."""
        exam, levels = self.exam, self.exam.levels
        tries = [(r.key, t) for r in exam.results for t in r.trial.tries[:1] if t.steps]
        steps = [(key.arm, t.seconds / t.steps) for key, t in tries]
        steps += [
            (r.key.arm, r.pace) for r in self.running if r.key and r.pace and r.progress.point
        ]
        shares = [
            (s.arm, t.steps / levels[levels[s.level].trained_at].recipe.steps) for s, t in tries
        ]
        tokens = [
            (r.key.arm, r.score.seconds_per_book / levels[r.key.level].length)
            for r in exam.results
            if r.score and r.score.seconds_per_book
        ]
        active, finished = {r.key: r for r in self.running}, {r.key for r in exam.results}
        if not (steps or tokens):
            return None
        left = []
        for key in self.keys:
            level, now = levels[key.level], active.get(key)
            if now and now.pace and now.progress.phase == "scoring":
                left.append(now.pace * (now.progress.total - now.progress.done))
            elif key not in finished:
                todo = (
                    0 if level.weights_of else level.recipe.steps * _mean(shares, key, USUAL_SHARE)
                )
                if now and now.progress.phase == "training":
                    done, total = now.progress.done, now.progress.total
                    todo = min(total - done, max(todo - done, (total - done) / 2))
                scoring = level.books * level.length * _mean(tokens, key, 0)
                left.append(todo * _mean(steps, key, 0) + scoring)
        return max(sum(left) / self.workers, *left, 0.0)


Watcher = Callable[[Status], None]


def _mean(values: Sequence[tuple[str, float]], key: TrialKey, default: float) -> float:
    """Over this seat's arm, else over all arms."""
    own = [value for arm, value in values if arm == key.arm]
    return fmean(own or [value for _, value in values] or [default])

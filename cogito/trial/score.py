"""The one scorer. One student writes, and another, which has seen no book, answers."""

import time
from collections.abc import Iterator

from cogito.specs.jobs import Progress, ScoreJob
from cogito.specs.results import Score
from cogito.tasks.streams import Stream
from cogito.tasks.task import Batch
from cogito.trial.build import build
from cogito.trial.cost import cost
from cogito.trial.figures import figures
from cogito.trial.hardware import Desk
from cogito.trial.marks import batches, mark


def score(job: ScoreJob, desk: Desk) -> Score:
    stream = Stream(job.task, job.stream, job.seed)
    writer, reader = (
        build(job.design, job.shape, job.seed, desk.weights).to(desk.device).eval() for _ in "wr"
    )

    def reported() -> Iterator[Batch]:
        done = 0
        for batch in batches(stream, job.books, job.length, desk.device):
            desk.report(Progress(phase="scoring", done=done, total=job.books))
            yield batch
            done += len(batch.books)

    began = time.monotonic()
    with desk.autocast(job.precision):
        marks = mark(writer, reader, reported(), desk.device, rehearsal=stream.task.running)
        seconds = time.monotonic() - began
        if marks.diverged:
            return Score(outcome="diverged", detail="the logits held NaN", seconds=seconds)
        measured = cost(writer, reader, stream, job.length, desk.device)
    return Score(
        outcome="finished",
        figures=figures(marks, stream.task.prize_bits, stream.task.running),
        cost=measured,
        seconds_per_book=seconds / job.books,
        seconds=time.monotonic() - began,
    )

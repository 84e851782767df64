"""The one scorer. One student writes, and another, which has seen no book, answers."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cogito.specs.jobs import Progress, ScoreJob
from cogito.specs.results import Score
from cogito.tasks.streams import Stream
from cogito.tasks.task import Batch
from cogito.trial.build import build
from cogito.trial.cost import blank_usage, cost
from cogito.trial.figures import contrast, figures
from cogito.trial.hardware import Desk
from cogito.trial.marks import batches, mark
from cogito.trial.probes import probes


def score(job: ScoreJob, desk: Desk) -> Score:
    stream = Stream(job.task, job.stream, job.seed)
    writer, reader = (
        build(job.design, job.shape, job.seed, desk.weights).to(desk.device).eval() for _ in "wr"
    )

    twinned = False

    def books(twins: bool = False) -> Iterator[Batch]:
        nonlocal twinned
        done = 0
        for batch in batches(stream, job.books, job.length, desk.device):
            desk.report(Progress(phase="scoring", done=done, total=job.books))
            twinned = batch.twins is not None
            yield replace(batch, books=batch.twins) if twins and batch.twins is not None else batch
            done += len(batch.books)

    task, began = stream.task, time.monotonic()
    used = blank_usage(writer, stream, desk.device, job.precision)
    with desk.autocast(job.precision):
        marks = mark(writer, reader, books(), desk.device, used, probing=True)
    seconds, lacking = time.monotonic() - began, {}
    measured = (
        None if marks.diverged else cost(writer, reader, stream, job.length, desk.device, used)
    )
    with desk.autocast(job.precision):
        if measured and twinned:
            lacking["twin"] = mark(writer, reader, books(twins=True), desk.device)
        if measured and writer.ablate() and reader.ablate():
            lacking["ablated"] = mark(writer, reader, books(), desk.device)
    if any(x.diverged for x in (marks, *lacking.values())):
        return Score(outcome="diverged", detail="the logits held NaN", seconds=seconds)
    more: dict[str, Any] = {name: contrast(marks, x) for name, x in lacking.items()}
    more["probes"] = probes(marks, task.words) or None
    return Score(
        outcome="finished",
        figures=figures(marks, task.prize_bits, task.running, **more),
        cost=measured,
        seconds_per_book=seconds / job.books,
        seconds=time.monotonic() - began,
    )

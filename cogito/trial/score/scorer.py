"""The one scorer. One student writes, and another, which has seen no book, answers."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cogito.specs.jobs import Progress, ScoreJob
from cogito.specs.results import Score
from cogito.tasks.task import Batch, Stream
from cogito.trial.build import build
from cogito.trial.hardware import WorkerContext
from cogito.trial.probes import probes
from cogito.trial.score.cost import blank_usage, cost
from cogito.trial.score.metrics import contrast, figures
from cogito.trial.score.predictions import batches, predict


def score(job: ScoreJob, context: WorkerContext) -> Score:
    stream = Stream(job.task, job.stream, job.seed)
    writer, reader = (
        build(job.design, job.shape, job.seed, context.weights).to(context.device).eval()
        for _ in "wr"
    )

    twinned = False

    def books(twins: bool = False) -> Iterator[Batch]:
        nonlocal twinned
        done = 0
        for batch in batches(stream, job.books, job.length, context.device):
            context.report(Progress(phase="scoring", done=done, total=job.books))
            twinned = batch.twins is not None
            yield replace(batch, books=batch.twins) if twins and batch.twins is not None else batch
            done += len(batch.books)

    task, began = stream.task, time.monotonic()
    used = blank_usage(writer, stream, context.device, job.precision)
    with context.autocast(job.precision):
        predictions = predict(writer, reader, books(), context.device, used, probing=True)
    seconds, lacking = time.monotonic() - began, {}
    measured = (
        None
        if predictions.diverged
        else cost(writer, reader, stream, job.length, context.device, used)
    )
    with context.autocast(job.precision):
        if measured and twinned:
            lacking["twin"] = predict(writer, reader, books(twins=True), context.device)
        if measured and writer.ablate() and reader.ablate():
            lacking["ablated"] = predict(writer, reader, books(), context.device)
    if any(x.diverged for x in (predictions, *lacking.values())):
        return Score(outcome="diverged", detail="the logits held NaN", seconds=seconds)
    more: dict[str, Any] = {name: contrast(predictions, x) for name, x in lacking.items()}
    more["probes"] = probes(predictions, task.words) or None
    return Score(
        outcome="finished",
        figures=figures(predictions, task.prize_bits, task.running, **more),
        cost=measured,
        seconds_per_book=seconds / job.books,
        seconds=time.monotonic() - began,
    )

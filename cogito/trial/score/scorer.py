"""The one scorer. One student writes, and another, which has seen no book, answers."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cogito.specs.jobs import Progress, ScoreJob
from cogito.specs.results import Score
from cogito.stats import share_interval
from cogito.tasks.task import Batch, Stream
from cogito.trial.build import build
from cogito.trial.checks.packing import packs_book
from cogito.trial.hardware import WorkerContext
from cogito.trial.op_counter import Usage
from cogito.trial.probes import probes
from cogito.trial.score.capacity import loads
from cogito.trial.score.cost import blank_usage, cost
from cogito.trial.score.metrics import contrast, figures, text_loss
from cogito.trial.score.predictions import Predictions, batches, predict

# A score whose interval holds the pass line has its books doubled, up to this many times as many.
MOST_DRAWS = 8
MOST_LOAD_TOKENS = 2**18  # to which a load's books may double


def until_clear(
    sit: Callable[[range], Predictions], line: float | None, most: int = MOST_DRAWS
) -> Predictions:
    """`sit` marks some draws of books, each as many as the first."""
    predictions, draws = sit(range(1)), 1
    while line is not None and draws < most and not predictions.diverged:
        low, high = share_interval(predictions.free.mean(axis=(1, 2)))
        if not low <= line <= high:
            break
        predictions, draws = predictions + sit(range(draws, 2 * draws)), 2 * draws
    return predictions


def score(job: ScoreJob, context: WorkerContext) -> Score:
    stream, device = Stream(job.task, job.stream, job.seed, job.relabel), context.device
    writer, reader = (
        build(job.design, job.shape, job.seed, context.weights).to(device).eval() for _ in "wr"
    )
    task, began, twinned = stream.task, time.monotonic(), False

    def books(draws: range, count: int, length: int, twins: bool) -> Iterator[Batch]:
        nonlocal twinned
        done = 0
        for batch in (x for draw in draws for x in batches(stream, count, length, device, draw)):
            context.report(Progress(phase="scoring", done=done, total=count * len(draws)))
            twinned, done = batch.twins is not None, done + len(batch.books)
            yield replace(batch, books=batch.twins) if twins and batch.twins is not None else batch

    def sit(
        draws: range,
        count: int = job.books,
        length: int = job.length,
        twins: bool = False,
        **more: Any,
    ) -> Predictions:
        with context.autocast(job.precision):
            return predict(writer, reader, books(draws, count, length, twins), device, **more)

    def at_load(count: int, length: int, usage: Usage) -> Predictions:
        most = min(MOST_DRAWS, MOST_LOAD_TOKENS // (count * length))
        return until_clear(
            lambda draws: sit(draws, count, length, usage=usage), job.pass_line, most
        )

    used = blank_usage(writer, stream, device, job.precision)
    predictions = until_clear(lambda draws: sit(draws, usage=used, probing=True), job.pass_line)
    seconds, scored, lacking = time.monotonic() - began, len(predictions.free), {}
    diverged = Score(outcome="diverged", detail="the logits held NaN", seconds=seconds)
    if predictions.diverged:
        return diverged
    used.holds_book = used.holds_book or packs_book(writer, job, stream, device)
    measured = cost(writer, reader, stream, job.length, device, used)
    loaded = loads(task, *job.capacity, used, at_load) if job.capacity else ()
    found = {"cost": measured, "loads": tuple(loaded), "seconds_per_book": seconds / scored}
    if twinned:
        lacking["twin"] = sit(range(scored // job.books), twins=True)
    if writer.ablate() and reader.ablate():
        lacking["ablated"] = sit(range(scored // job.books))
    if any(x.diverged for x in lacking.values()):
        return diverged
    more: dict[str, Any] = {name: contrast(predictions, x) for name, x in lacking.items()}
    more["probes"] = probes(predictions, stream.spelled(task.words)) or None
    more["text_loss"] = text_loss(predictions, task.bytes_a_token) if task.by_loss else None
    marked = figures(predictions, task.prize_bits, task.running, **more)
    return Score(outcome="finished", figures=marked, **found, seconds=time.monotonic() - began)

"""Rank the designs that sat one gate, and mark the best trade-offs."""

import math
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from cogito.exam.evidence import Evidence
from cogito.exam.pairing import mean_margin
from cogito.specs.base import Spec
from cogito.specs.exam import VERDICTS, Exam, VerdictName
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import ACCIDENTS, CHEAPER, DEARER, LEAST_LEAD
from cogito.specs.variation import variant_names
from cogito.store.runs import Runs
from cogito.tasks.ladder import load_gate


class Entry(Spec):
    """Accuracy and costs are None unless every gating level was scored."""

    exam: str
    design: str  # its name, and what sets it apart from others of that name
    design_fingerprint: str
    size: str
    seeds: int
    verdict: VerdictName
    passed: int
    gating: int
    accuracy: float | None  # the mean over the gating levels
    margin: float | None  # half of its 95% interval, over books or over seeds
    notebook_bytes: int | None  # at the longest gating length
    read_operations: int | None
    rank: int = 0  # which designs share unless there is a real difference between them
    best_trade_off: bool = False


class Board(Spec):
    gate: str
    gate_fingerprint: str
    exams: int
    left_out: int  # exams on another gate of the same name
    entries: tuple[Entry, ...]


def find_gate(runs: Runs, text: str | None) -> tuple[str, str]:
    """The name and fingerprint of the gate last sat under this name, or of the one in this file."""
    if latest := runs.summaries(limit=1, gate=text):
        return latest[0].gate, latest[0].gate_fingerprint
    gate = load_gate(text or "quick")
    return gate.name, gate.fingerprint


def board(runs: Runs, gate: str, fingerprint: str) -> Board:
    """A design is shown by its fullest exam, then its latest, and never by its luckiest."""
    chosen: dict[tuple[str, str], tuple[tuple[int, ...], Entry]] = {}
    exams, designs = 0, {}
    for exam in runs.exams(gate_fingerprint=fingerprint):
        if exam.verdict and not exam.request.provisional:
            exams, fullness, design = exams + 1, _fullness(exam), exam.request.design
            for entry in _entries(exam):
                key = entry.design_fingerprint, entry.size
                if key not in chosen or fullness >= chosen[key][0]:
                    chosen[key], designs[key] = (fullness, entry), design
    names = variant_names(designs.values())
    entries = sorted(
        (entry for _, entry in chosen.values()),
        key=lambda x: (-VERDICTS.index(x.verdict), -x.passed, -(x.accuracy or 0), x.design),
    )
    return Board(
        gate=gate,
        gate_fingerprint=fingerprint,
        exams=exams,
        left_out=sum(s.gate_fingerprint != fingerprint for s in runs.summaries(gate=gate)),
        entries=tuple(
            x.model_copy(
                update={
                    "design": names[x.design, x.design_fingerprint],
                    "rank": rank,
                    "best_trade_off": star,
                }
            )
            for x, rank, star in zip(entries, _ranks(entries), _stars(entries), strict=True)
        ),
    )


def _fullness(exam: Exam) -> tuple[int, ...]:
    """An exam that is inconclusive for want of trials comes below any other."""
    assert exam.verdict
    request = exam.request
    results = [result for result in exam.results if result.seat.level in request.levels]
    partial = not request.whole or any(result.outcome in ACCIDENTS for result in results)
    own = {(r.seat.level, r.seat.seed) for r in results if r.seat.arm == CANDIDATE}
    decided = not (partial and exam.verdict.name == "inconclusive")
    return decided, len({seed for _, seed in own}), len(own)


def _entries(exam: Exam) -> Iterator[Entry]:
    request, evidence = exam.request, Evidence(exam)
    assert exam.verdict
    for size in request.sizes:
        rungs = [evidence.rung(size.name, level) for level in request.gate.levels if level.gates]
        medians = {rung.level.name: rung.median(CANDIDATE) for rung in rungs}
        scores = [
            result.figures.accuracy for result in medians.values() if result and result.figures
        ]
        longest, whole = medians[request.gate.longest.name], len(scores) == len(rungs)
        cost = longest.score.cost if whole and longest and longest.score else None
        yield Entry(
            exam=exam.id,
            design=request.design.name,
            design_fingerprint=request.design.fingerprint,
            size=size.name,
            seeds=len(request.seeds),
            verdict=exam.verdict.name,
            passed=sum(rung.standing(CANDIDATE) == "passed" and not rung.void for rung in rungs),
            gating=len(rungs),
            accuracy=fmean(scores) if whole else None,
            margin=mean_margin([rung.scored(CANDIDATE) for rung in rungs]) if whole else None,
            notebook_bytes=cost.notebook_bytes if cost else None,
            read_operations=cost.read_operations if cost else None,
        )


def _ranks(entries: list[Entry]) -> Iterator[int]:
    """An entry takes the rank of the one that heads its group, unless it is really below that."""
    rank = 1
    for place, entry in enumerate(entries, 1):
        head = entries[rank - 1]
        noise = max(LEAST_LEAD, math.hypot(head.margin or 0, entry.margin or 0))
        behind = (head.accuracy or 0) - (entry.accuracy or 0) > noise
        if behind or (head.verdict, head.passed) != (entry.verdict, entry.passed):
            rank = place
        yield rank


def _stars(entries: list[Entry]) -> Iterator[bool]:
    """Designs that pass the basic levels, unless another is really better in one way and really
    worse in none."""
    sizes = np.array([entry.size for entry in entries])
    rows = [
        (VERDICTS.index(x.verdict), x.accuracy, x.margin, x.notebook_bytes, x.read_operations)
        for x in entries
    ]
    table = np.array(rows, float).reshape(-1, 5)
    verdicts, accuracies, margins, costs = *table.T[:3], table[:, 3:] + 1
    eligible = (verdicts >= VERDICTS.index("promising")) & ~np.isnan(table).any(axis=1)
    for own in range(len(entries)):
        lead, shares = accuracies - accuracies[own], costs / costs[own]
        noise = np.maximum(LEAST_LEAD, np.hypot(margins, margins[own]))
        better = (lead > noise) | (shares <= CHEAPER).any(axis=1) | (verdicts > verdicts[own])
        worse = (lead < -noise) | (shares > DEARER).any(axis=1) | (verdicts < verdicts[own])
        yield bool(eligible[own] and not (eligible & (sizes == sizes[own]) & better & ~worse).any())

"""Rank the designs that sat one gate, and mark the best trade-offs."""

import math
from collections.abc import Iterable, Iterator
from statistics import fmean

import numpy as np

from cogito.analysis.capacity import capacity
from cogito.analysis.results import Evidence
from cogito.config.overrides import variant_names
from cogito.specs.base import Spec
from cogito.specs.exam import PUBLISHED, VERDICTS, Exam, VerdictName
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import ACCIDENTS, CHEAPER, DEARER, LEAST_LEAD
from cogito.stats import mean_margin


class Entry(Spec):
    """Accuracy and costs are None unless every gating level was scored."""

    exam: str
    design: str  # its name, and what sets it apart from others of that name
    design_fingerprint: str
    size: str
    seeds: int
    verdict: VerdictName
    capacity: float | None  # the most bits that it keeps, if the gate measures that
    at_least: bool
    passed: int
    gating: int
    accuracy: float | None  # the mean over the gating levels
    exact: float | None
    margin: float | None  # half of its 95% interval, over books or over seeds
    notebook_bytes: int | None  # at the longest gating length
    read_operations: int | None
    published: bool = False
    rank: int = 0  # which designs share unless there is a real difference between them
    best_trade_off: bool = False

    @property
    def tier(self) -> tuple[float, ...]:
        """What ranks it before accuracy does."""
        return VERDICTS.index(self.verdict), self.capacity or 0, self.passed


class Board(Spec):
    gate: str
    gate_fingerprint: str
    exams: int
    left_out: int  # exams on another gate of the same name
    entries: tuple[Entry, ...]


def board(gate: str, fingerprint: str, sat: Iterable[Exam], left_out: int = 0) -> Board:
    """A design is shown by its fullest exam, then its latest, and never by its luckiest."""
    chosen: dict[tuple[str, str, bool], tuple[tuple[int, ...], Entry]] = {}
    exams, designs = 0, {}
    for exam in sat:
        if exam.verdict and not exam.request.provisional:
            exams, fullness, design = exams + 1, _fullness(exam), exam.request.design
            for entry in entries_of(exam):
                key = entry.design_fingerprint, entry.size, entry.published
                if key not in chosen or fullness >= chosen[key][0]:
                    chosen[key], designs[key] = (fullness, entry), design
    names = variant_names(designs.values())
    entries = sorted(
        (entry for _, entry in chosen.values()),
        key=lambda x: (*(-n for n in x.tier), -(x.accuracy or 0), x.design),
    )
    ranked = tuple(
        x.evolve(design=names[x.design, x.design_fingerprint], rank=rank, best_trade_off=star)
        for x, rank, star in zip(entries, _ranks(entries), _stars(entries), strict=True)
    )
    counts = {"exams": exams, "left_out": left_out}
    return Board(gate=gate, gate_fingerprint=fingerprint, **counts, entries=ranked)


def _fullness(exam: Exam) -> tuple[int, ...]:
    """An exam that is inconclusive for want of trials comes below any other."""
    assert exam.verdict
    request = exam.request
    results = [result for result in exam.results if result.key.level in request.levels]
    partial = not request.whole or any(result.outcome in ACCIDENTS for result in results)
    # Seeds that were added do not count, since a lucky exam has more.
    asked = (r.key for r in results if r.key.seed in request.seeds)
    own = {(key.level, key.seed) for key in asked if key.arm == CANDIDATE}
    decided = not (partial and exam.verdict.name == "inconclusive")
    return decided, len({seed for _, seed in own}), bool(request.spare_seeds), len(own)


def entries_of(exam: Exam) -> Iterator[Entry]:
    request, evidence = exam.request, Evidence(exam)
    assert exam.verdict
    for size in request.sizes:
        rows = [row for row in evidence.gating if row.size == size.name]
        scores = [figures for row in rows if (figures := row.figures())]
        whole, kept = len(scores) == len(rows), capacity(evidence, size.name, CANDIDATE)
        cost = evidence.row(size.name, request.gate.longest).cost() if whole else None
        yield Entry(
            exam=exam.id,
            published=exam.id.startswith(PUBLISHED),
            design=request.design.name,
            design_fingerprint=request.design.fingerprint,
            size=size.name,
            seeds=len(exam.seeds),
            verdict=exam.verdict.name,
            capacity=kept.bits if kept else None,
            at_least=bool(kept and kept.at_least),
            passed=sum(row.standing(CANDIDATE) == "passed" and not row.void for row in rows),
            gating=len(rows),
            accuracy=fmean(x.accuracy for x in scores) if whole else None,
            exact=fmean(x.exact for x in scores) if whole else None,
            margin=mean_margin([row.scored(CANDIDATE) for row in rows]) if whole else None,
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
        if behind or head.tier != entry.tier:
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
    bits = np.array([entry.capacity or 0 for entry in entries])
    eligible = (verdicts >= VERDICTS.index("promising")) & ~np.isnan(table).any(axis=1)
    for own in range(len(entries)):
        lead, shares = accuracies - accuracies[own], costs / costs[own]
        noise = np.maximum(LEAST_LEAD, np.hypot(margins, margins[own]))
        better = (lead > noise) | (shares <= CHEAPER).any(axis=1) | (verdicts > verdicts[own])
        worse = (lead < -noise) | (shares > DEARER).any(axis=1) | (verdicts < verdicts[own])
        better, worse = better | (bits > bits[own]), worse | (bits < bits[own])
        yield bool(eligible[own] and not (eligible & (sizes == sizes[own]) & better & ~worse).any())

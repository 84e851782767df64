"""Two exams' candidates, book by book."""

import math
from statistics import fmean, stdev
from typing import Literal

from cogito.exam.evidence import Evidence, Rung
from cogito.specs.base import InputError, Spec
from cogito.specs.exam import Exam
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import Cost, Figures, Interval

# Student's t at 97.5%, for 1 to 9 degrees of freedom. Past that, a series is within 0.01.
T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)


class Difference(Spec):
    """The second exam's accuracy less the first's, on the same books."""

    name: str
    sizes: tuple[str, str]
    length: int
    seeds: tuple[int, ...]
    accuracies: tuple[float, float]
    difference: float
    interval: Interval
    ahead: Literal["first", "second", "neither"]
    costs: tuple[Cost | None, Cost | None]


class Comparison(Spec):
    ids: tuple[str, str]
    designs: tuple[str, str]
    verdicts: tuple[str | None, str | None]
    gate: str
    levels: tuple[Difference, ...]


def compare(first: Exam, second: Exam) -> Comparison:
    a, b = first.request, second.request
    if a.gate.fingerprint != b.gate.fingerprint:
        raise InputError(
            f"{first.id} sat {a.gate.name} ({a.gate.fingerprint[:8]}) and {second.id} sat "
            f"{b.gate.name} ({b.gate.fingerprint[:8]}). Examine both on the same gate."
        )
    sizes = [(size.name, size.name) for size in a.sizes if size in b.sizes]
    levels = [x for x in first.levels.values() if x.books == second.levels.get(x.name, x).books]
    ours, theirs = Evidence(first), Evidence(second)
    differences = [
        difference
        for one, other in sizes or [(a.sizes[-1].name, b.sizes[-1].name)]
        for level in levels
        if (difference := _difference(ours.rung(one, level), theirs.rung(other, level)))
    ]
    if not differences:
        raise InputError(
            f"{first.id} and {second.id} scored no level on the same seed, so no books pair up. "
            "Run both with the same --first-seed and levels."
        )
    return Comparison(
        ids=(first.id, second.id),
        designs=(a.design.name, b.design.name),
        verdicts=(first.verdict and first.verdict.name, second.verdict and second.verdict.name),
        gate=a.gate.name,
        levels=tuple(differences),
    )


def _margin(values: list[float]) -> float:
    if (freedom := len(values) - 1) < 1:
        return 0
    t = T[freedom - 1] if freedom <= len(T) else 1.96 + 2.37 / freedom + 2.82 / freedom**2
    return t * stdev(values) / math.sqrt(len(values))


def _difference(first: Rung, second: Rung) -> Difference | None:
    def scored(rung: Rung) -> dict[int, Figures]:
        return {r.seat.seed: r.figures for r in rung.results(CANDIDATE) if r.figures}

    def cost(rung: Rung) -> Cost | None:
        return next((r.score.cost for r in rung.results(CANDIDATE) if r.score), None)

    a, b = scored(first), scored(second)
    if not (seeds := sorted(a.keys() & b.keys())):
        return None
    gaps = [[y - x for x, y in zip(a[s].by_book, b[s].by_book, strict=True)] for s in seeds]
    by_seed = [fmean(books) for books in gaps]
    # Seeds may differ by more than books do, and then they set the interval.
    margin = max(_margin([gap for books in gaps for gap in books]), _margin(by_seed))
    mean = fmean(by_seed)
    return Difference(
        name=first.level.name,
        sizes=(first.size, second.size),
        length=first.level.length,
        seeds=tuple(seeds),
        accuracies=(fmean(a[s].accuracy for s in seeds), fmean(b[s].accuracy for s in seeds)),
        difference=mean,
        interval=(max(mean - margin, -1), min(mean + margin, 1)),
        ahead="neither" if abs(mean) <= margin else "second" if mean > 0 else "first",
        costs=(cost(first), cost(second)),
    )

"""Two exams' candidates, book by book."""

from statistics import fmean
from typing import Literal

from cogito.analysis.results import Evidence, LevelResults
from cogito.config.overrides import variant_names
from cogito.specs.base import InputError, Spec
from cogito.specs.exam import Exam
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import Cost, Interval
from cogito.stats import paired, unpaired


class Difference(Spec):
    """The second exam's accuracy less the first's, on the same books if they share a seed."""

    name: str
    sizes: tuple[str, str]
    length: int
    seeds: tuple[int, ...]  # that both have
    paired: bool
    accuracies: tuple[float, float]
    exact: tuple[float, float]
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
    if a.stream != b.stream:
        raise InputError(
            f"{first.id} was scored on the stream {a.stream} and {second.id} on {b.stream}, so no "
            "books pair up. Run both with the same --stream."
        )
    sizes = [(size.name, size.name) for size in a.sizes if size in b.sizes]
    levels = [x for x in first.levels.values() if x.books == second.levels.get(x.name, x).books]
    ours, theirs = Evidence(first), Evidence(second)
    differences = [
        difference
        for one, other in sizes or [(a.sizes[-1].name, b.sizes[-1].name)]
        for level in levels
        if (difference := _difference(ours.row(one, level), theirs.row(other, level)))
    ]
    if not differences:
        raise InputError(
            f"{first.id} and {second.id} scored no level in common. Run both on the same levels."
        )
    names = variant_names((a.design, b.design))
    return Comparison(
        ids=(first.id, second.id),
        designs=tuple(names[x.name, x.fingerprint] for x in (a.design, b.design)),
        verdicts=(first.verdict and first.verdict.name, second.verdict and second.verdict.name),
        gate=a.gate.name,
        levels=tuple(differences),
    )


def _difference(first: LevelResults, second: LevelResults) -> Difference | None:
    a, b = first.scored(CANDIDATE), second.scored(CANDIDATE)
    if not (a and b):
        return None
    shared = sorted(a.keys() & b.keys())
    gap = paired([(a, b)]) or unpaired(a, b)
    ours, theirs = ([x[seed] for seed in shared or x] for x in (a, b))
    return Difference(
        name=first.level.name,
        sizes=(first.size, second.size),
        length=first.level.length,
        seeds=tuple(shared),
        paired=bool(shared),
        accuracies=(fmean(x.accuracy for x in ours), fmean(x.accuracy for x in theirs)),
        exact=(fmean(x.exact for x in ours), fmean(x.exact for x in theirs)),
        difference=gap.mean,
        interval=(max(gap.mean - gap.margin, -1), min(gap.mean + gap.margin, 1)),
        ahead="neither" if abs(gap.mean) <= gap.margin else "second" if gap.mean > 0 else "first",
        costs=(first.cost(), second.cost()),
    )

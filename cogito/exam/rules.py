"""The rules beyond passing levels: parameters, growth with size, compression and the baseline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from cogito.exam.evidence import Evidence, Rung, moments
from cogito.exam.pairing import paired
from cogito.specs.base import length_label
from cogito.specs.gate import CANDIDATE, NO_MEMORY, UNCOMPRESSED
from cogito.specs.results import Cost, Gap

# A larger size falls if it is lower by more than this many standard errors.
FALL_ERRORS = 3
# Below this, a fall is put down to where training happened to stop.
FALL_MARGIN = 0.02


@dataclass(frozen=True)
class Breach:
    reason: str
    mend: str


@dataclass(frozen=True)
class Shares:
    """The candidate's cost for each book token, as a share of uncompressed's."""

    bytes: float
    operations: float
    holds_book: bool


def breaches(evidence: Evidence) -> Iterator[Breach]:
    yield from _parameters(evidence)
    yield from _growth(evidence)
    yield from _compression(evidence)
    yield from _baseline(evidence)


def lead(evidence: Evidence, size: str) -> Gap | None:
    """The candidate's lead over the baseline, across the gating levels. None until all are in."""
    gate = evidence.exam.request.gate
    if not (baseline := gate.rules.baseline):
        return None
    scorable = (x for x in gate.levels if x.gates and not evidence.exam.request.capped(x, baseline))
    rungs = [evidence.rung(size, level) for level in scorable]
    return paired([(rung.scored(baseline), rung.scored(CANDIDATE)) for rung in rungs])


def _reliance(evidence: Evidence, size: str) -> Gap | None:
    """What the candidate loses on the gating levels with its mechanism zeroed, if it can be."""
    gating = (x for x in evidence.exam.request.gate.levels if x.gates)
    scored = (evidence.rung(size, level).scored(CANDIDATE) for level in gating)
    return paired([({s: f.ablated for s, f in x.items() if f.ablated}, x) for x in scored])


def shares(rung: Rung) -> Shares | None:
    """The worst seed's. None until all three arms that it needs have been measured."""

    def costs(arm: str) -> list[Cost]:
        return [r.score.cost for r in rung.results(arm) if r.score and r.score.cost]

    candidate, uncompressed, empty = costs(CANDIDATE), costs(UNCOMPRESSED), costs(NO_MEMORY)
    if not (candidate and uncompressed and empty):
        return None
    # A notebook padded to a fixed size adds nothing for each token, so its whole cost counts too,
    # less the operations of a reader with no notebook.
    length, idle, unit = rung.level.length, empty[0].read_operations, uncompressed[0]
    size = max(max(c.bytes_per_token, c.notebook_bytes / length) for c in candidate)
    work = max(max(c.operations_per_token, (c.read_operations - idle) / length) for c in candidate)
    if min(unit.bytes_per_token, unit.operations_per_token) <= 0:
        return None
    return Shares(
        bytes=size / unit.bytes_per_token,
        operations=work / unit.operations_per_token,
        holds_book=any(cost.holds_book for cost in candidate),
    )


def _parameters(evidence: Evidence) -> Iterator[Breach]:
    request = evidence.exam.request
    own = [result for result in evidence.exam.results if result.seat.arm == CANDIDATE]
    for size, fit in {r.seat.size: r.trial.fit for r in own if r.trial.fit}.items():
        if miss := request.budget_miss(size, fit):
            yield Breach(
                f"{CANDIDATE} {miss}.",
                "Size the layers from shape.width and shape.hidden, so that they can be fitted.",
            )


def _growth(evidence: Evidence) -> Iterator[Breach]:
    for level in evidence.exam.request.gate.levels:
        rungs = [evidence.rung(size.name, level) for size in evidence.sizes if level.gates]
        for small, large in pairwise(rungs):
            a, b = (r.figures if (r := x.median(CANDIDATE)) else None for x in (small, large))
            if a and b:
                error = math.sqrt(sum(moments(f.by_book)[1] / len(f.by_book) for f in (a, b)))
                if a.accuracy - b.accuracy > max(FALL_ERRORS * error, FALL_MARGIN):
                    yield Breach(
                        f"{level.name} falls from {a.accuracy:.1%} at {small.size} to "
                        f"{b.accuracy:.1%} at {large.size}.",
                        f"Find out why {large.size} does worse. Try another step_scale first.",
                    )


def _compression(evidence: Evidence) -> Iterator[Breach]:
    gate = evidence.exam.request.gate
    if (limit := gate.rules.cost_limit) is None:
        return
    for size in evidence.sizes:
        rung = evidence.rung(size.name, gate.longest)
        if not (found := shares(rung)):
            continue
        where = f"on {rung.label} ({length_label(rung.level.length)} tokens)"
        if found.holds_book:
            yield Breach(
                f"The notebook holds the book's raw tokens {where}, so it compresses nothing.",
                "Write notes that stand for several tokens each, and keep no copy of the book.",
            )
        for what, share, mend in (
            ("notebook's bytes", found.bytes, "Write fewer or narrower notes."),
            ("read's operations", found.operations, "Move work from `read` to `write`."),
        ):
            if share > limit:
                yield Breach(
                    f"The {what} are {share:.0%} of uncompressed's {where}, "
                    f"and the limit is {limit:.0%}.",
                    mend,
                )


def _baseline(evidence: Evidence) -> Iterator[Breach]:
    baseline = evidence.exam.request.gate.rules.baseline
    for size in evidence.sizes:
        if not (gap := lead(evidence, size.name)):
            continue
        if not gap.wins:
            reason = f"it has no paired win over {baseline}: {gap} on the gating levels"
        elif (loss := _reliance(evidence, size.name)) and not loss.wins:
            reason = (
                f"its lead over {baseline} is not owed to its mechanism: zeroed, it loses {loss}"
            )
        else:
            continue
        yield Breach(
            f"At {size.name} {reason}.",
            f"Show that the mechanism helps, on levels that {baseline} cannot pass.",
        )

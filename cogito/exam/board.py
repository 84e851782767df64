"""Rank the designs that sat one gate, and mark the best trade-offs."""

from collections.abc import Iterator
from statistics import fmean

from cogito.exam.evidence import Evidence
from cogito.specs.base import Spec
from cogito.specs.exam import Exam, Result
from cogito.specs.gate import CANDIDATE
from cogito.store.runs import Runs
from cogito.tasks.ladder import load_gate

ORDER = ("scale up", "promising", "inconclusive", "not ready", "invalid")


class Entry(Spec):
    """Accuracy and costs are None unless every gating level was scored."""

    exam: str
    design: str
    design_fingerprint: str
    size: str
    seeds: int
    verdict: str
    passed: int
    gating: int
    accuracy: float | None  # the mean over the gating levels
    notebook_bytes: int | None  # at the longest gating length
    read_operations: int | None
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
    chosen: dict[tuple[str, str], tuple[int, Entry]] = {}
    exams = 0
    for exam in runs.exams(gate_fingerprint=fingerprint):
        if exam.verdict and not exam.request.provisional:
            exams, fullness = exams + 1, len({(r.seat.level, r.seat.seed) for r in _own(exam)})
            for entry in _entries(exam):
                key = entry.design_fingerprint, entry.size
                if key not in chosen or fullness >= chosen[key][0]:
                    chosen[key] = fullness, entry
    entries = sorted(
        (entry for _, entry in chosen.values()),
        key=lambda x: (ORDER.index(x.verdict), -x.passed, -(x.accuracy or 0), x.design),
    )
    best = _frontier(entries)
    return Board(
        gate=gate,
        gate_fingerprint=fingerprint,
        exams=exams,
        left_out=sum(s.gate_fingerprint != fingerprint for s in runs.summaries(gate=gate)),
        entries=tuple(
            x.model_copy(update={"best_trade_off": (x.exam, x.size) in best}) for x in entries
        ),
    )


def _own(exam: Exam) -> Iterator[Result]:
    return (
        r for r in exam.results if r.seat.arm == CANDIDATE and r.seat.level in exam.request.levels
    )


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
            passed=sum(rung.counts and rung.standing(CANDIDATE) == "passed" for rung in rungs),
            gating=len(rungs),
            accuracy=fmean(scores) if whole else None,
            notebook_bytes=cost.notebook_bytes if cost else None,
            read_operations=cost.read_operations if cost else None,
        )


def _frontier(entries: list[Entry]) -> set[tuple[str, str]]:
    """Among designs of one size that pass the basic levels, those that no other beats all round."""
    points = sorted(
        (x.size, -x.accuracy, x.notebook_bytes, x.read_operations, x.exam)
        for x in entries
        if x.verdict in ORDER[:2]
        if x.accuracy is not None and x.notebook_bytes is not None and x.read_operations is not None
    )
    kept: list[tuple[str, float, int, int, str]] = []
    for point in points:
        rivals = (k for k in kept if k[0] == point[0] and k[1:4] != point[1:4])
        if not any(k[2] <= point[2] and k[3] <= point[3] for k in rivals):
            kept.append(point)
    return {(point[4], point[0]) for point in kept}

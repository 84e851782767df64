"""The most bits that each arm keeps at the pass line."""

from cogito.analysis.results import Evidence
from cogito.specs.base import Spec
from cogito.specs.results import Load


class Capacity(Spec):
    bits: float
    notebook_bytes: int  # at that load
    at_least: bool  # no load broke it
    loads: tuple[Load, ...]


def capacity(evidence: Evidence, size: str, arm: str) -> Capacity | None:
    """Of the middle seed, or the lower of the two in the middle."""
    if not (level := evidence.gate.loaded) or not (row := evidence.row(size, level)).audit:
        return None
    found = []
    for loads in (r.score.loads for r in row.results(arm) if r.score and r.score.loads):
        kept = [load for load in loads if load.accuracy >= row.audit.pass_line]
        bits, held = (kept[-1].bits, kept[-1].notebook_bytes) if kept else (0, 0)
        unbroken, loads = len(kept) == len(loads), tuple(x.evolve(by_book=()) for x in loads)
        found.append(Capacity(bits=bits, notebook_bytes=held, at_least=unbroken, loads=loads))
    return sorted(found, key=lambda x: x.bits)[(len(found) - 1) // 2] if found else None

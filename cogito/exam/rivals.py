"""Give each of a gate's baselines the smallest doubling of state that matches the candidate's."""

from cogito.config.overrides import vary
from cogito.execution.scheduler import Activity, require
from cogito.specs.base import InputError, length_label
from cogito.specs.design import Design
from cogito.specs.exam import Request, Rival
from cogito.specs.gate import CANDIDATE
from cogito.specs.jobs import StateJob
from cogito.specs.results import StateSize

USUAL, SMALLEST, LARGEST = 32, 4, 4096  # of the option `state_size`
SMALLER = 2  # doublings below the match, at which the best baseline draws the frontier


def _job(request: Request, design: Design) -> StateJob:
    level = request.gate.loaded
    assert level and level.capacity
    return StateJob(design=design, size=request.sizes[-1], **level.tokens, length=level.capacity)


def candidates_state(request: Request, limit: float | None = None) -> Activity[int]:
    """In bytes. A notebook that grows is refused."""
    [found] = yield from require([job := _job(request, request.design)], limit)
    if found.grows:
        raise InputError(
            f"{request.gate.name} is for a state of fixed size, and the notebook of "
            f"{request.design.name} still grows at {length_label(job.length)} tokens. Use quick."
        )
    return found.bytes


def with_rivals(request: Request, limit: float | None = None) -> Activity[Request]:
    gate, size = request.gate, request.sizes[-1].name
    if not gate.baselines or request.rivals or request.arms != gate.arms:
        return request
    own = yield from candidates_state(request, limit)
    found: dict[str, dict[int, StateSize]] = {name: {} for name in gate.baselines}

    def sized(name: str, state: int) -> Design:
        return vary(gate.baselines[name], {"state_size": state})

    def match(name: str) -> int | None:
        return min((n for n, x in found[name].items() if x.bytes >= own), default=None)

    def wanted(name: str) -> list[int]:
        if not (known := found[name]):
            return [USUAL]
        if least := match(name):
            below = (least >> n for n in range(1, SMALLER + 1))
            return [n for n in below if n >= SMALLEST and n not in known]
        spent = max(known) == LARGEST or request.budget_miss(size, known[max(known)].fit)
        return [] if spent else [2 * max(known)]

    while asked := [(name, state) for name in found for state in wanted(name)]:
        measured = yield from require([_job(request, sized(*pair)) for pair in asked])
        for (name, state), result in zip(asked, measured, strict=True):
            found[name][state] = result
    rivals = {
        f"{name}@{state}": Rival(
            design=sized(name, state), state_bytes=x.bytes, matched=state == top
        )
        for name, known in found.items()
        if (top := match(name))
        for state, x in sorted(known.items())
        if state <= top and not request.budget_miss(size, x.fit)
    }
    if not any(rival.matched for rival in rivals.values()):
        raise InputError(
            f"the {CANDIDATE} has {own:,} bytes of state, and no baseline has as many within the "
            f"parameters of {size}. Make its state smaller, or use a larger --size."
        )
    return request.evolve(rivals=rivals, state_bytes=own)

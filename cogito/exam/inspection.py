"""`cogito check`: look a design over without training it."""

from cogito.exam.pool import Pool
from cogito.exam.request import find_hardware
from cogito.specs.exam import Request
from cogito.specs.jobs import CheckJob, Failure, FitJob
from cogito.specs.results import Check

COST_LENGTHS = (512, 2048, 8192)
# Above this product of tokens and parameters, a CPU is not asked for the cost of a longer book.
CPU_WORK = 2**34


class Inspection(Check):
    design: str
    gate: str
    level: str
    size: str
    budget: int
    passed: bool


def inspect(request: Request, pool: Pool, device: str | None) -> Inspection:
    """On the request's first size, and on the level whose questions and answers are longest."""
    gate, design, size = request.gate, request.design, request.sizes[0]
    level = max((x for x in gate.levels if x.gates), key=lambda x: (x.prize_bits, x.length))
    hardware = find_hardware(pool, device)
    [fit] = pool.require([FitJob(design=design, size=size, vocabulary=level.vocabulary)])
    longest = CPU_WORK // size.parameters if "cpu" in hardware.devices else COST_LENGTHS[-1]
    longest = min(max(longest, COST_LENGTHS[0]), gate.longest.length)
    job = CheckJob(
        design=design,
        task=level.task,
        length=level.length,
        seed=request.seeds[0],
        precision=hardware.precision,
        size=size,
        vocabulary=level.vocabulary,
        cost_lengths=tuple(n for n in COST_LENGTHS if n <= longest) or (longest,),
    )
    [check] = pool.each([job])
    if isinstance(check, Failure):
        check = Check(fit=fit, faults=(f"{check.outcome}: {check.detail}",), wiring=None, costs={})
    faults, tolerance = check.faults, gate.rules.parameter_tolerance
    if abs(fit.parameters - size.parameters) > tolerance * size.parameters:
        faults += (f"its parameters cannot be fitted to within {tolerance:.0%} of the budget",)
    return Inspection(
        **dict(check) | {"faults": faults},
        design=design.name,
        gate=gate.name,
        level=level.name,
        size=size.name,
        budget=size.parameters,
        passed=not faults,
    )

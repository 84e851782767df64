"""`cogito check`: look a design over without training it."""

from cogito.execution.scheduler import Activity, gather, require
from cogito.specs.exam import Request
from cogito.specs.gate import Level
from cogito.specs.jobs import CheckJob, Failure, FitJob
from cogito.specs.results import Check, Hardware, Outcome

COST_LENGTHS = (512, 2048, 8192)
# Above this product of tokens and parameters, a CPU is not asked for the cost of a longer book.
CPU_WORK = 2**34


class CheckReport(Check):
    design: str
    gate: str
    level: str
    size: str
    budget: int
    longest: int  # book that the exam may give it
    passed: bool
    outcome: Outcome


def run_check(
    request: Request, hardware: Hardware, limit: float | None = None
) -> Activity[CheckReport]:
    """On the request's first size, and on the level whose questions and answers are longest."""
    gate, design, size = request.gate, request.design, request.sizes[0]
    level = max((x for x in gate.levels if x.gates), key=_question_rank)
    [fit] = yield from require(
        [FitJob(design=design, size=size, **level.tokens, empty_books=level.running)],
        limit,
    )
    longest = CPU_WORK // size.parameters if "cpu" in hardware.devices else COST_LENGTHS[-1]
    longest = min(max(longest, COST_LENGTHS[0]), gate.longest.length)
    job = CheckJob(
        design=design,
        task=level.task,
        length=level.length,
        seed=request.seeds[0],
        precision=hardware.precision,
        size=size,
        **level.tokens,
        cost_lengths=tuple(n for n in COST_LENGTHS if n <= longest) or (longest,),
        longest=max(x.capacity or x.length for x in gate.levels),
    )
    [check] = yield from gather([job], limit)
    outcome: Outcome = check.outcome if isinstance(check, Failure) else "finished"
    if isinstance(check, Failure):
        check = Check(fit=fit, faults=(f"{check.outcome}: {check.detail}",), wiring=None, costs={})
    faults = check.faults
    if miss := request.budget_miss(size.name, fit):
        faults += (f"its parameters cannot be fitted to the budget: it {miss}",)
    return CheckReport(
        **dict(check) | {"faults": faults},
        design=design.name,
        gate=gate.name,
        level=level.name,
        size=size.name,
        budget=size.parameters,
        longest=job.longest,
        passed=not faults,
        outcome=outcome,
    )


def _question_rank(level: Level) -> tuple[float, int]:
    # A running task's question is its whole length, and each position of it is tested.
    return level.prize_bits, -level.length if level.running else level.length

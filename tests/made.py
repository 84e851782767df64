"""Made-up exams, with chosen scores."""

from datetime import UTC, datetime
from functools import cache

from cogito.analysis.seeds import wanted_keys
from cogito.analysis.verdict import judge
from cogito.exam.request import make_request
from cogito.specs.exam import Exam, Result
from cogito.specs.results import (
    Cost,
    Figures,
    Fit,
    Hardware,
    Intervals,
    Load,
    Point,
    Score,
    Trial,
    Try,
)
from cogito.store.rows import add_rows, exam_rows, replace_exams, work_row, work_table
from cogito.store.runs import new_id
from cogito.tasks.audit import audit_levels
from cogito.tasks.load_gate import load_gate


def made_figures(accuracy, by_letter=None, by_depth=None, bits=None, by_book=None, **more):
    by_letter, by_depth = by_letter or [accuracy] * 32, by_depth or [accuracy] * 5
    bits = 64 * max(0, accuracy - 0.25) / 0.75 if bits is None else bits

    def around(value):
        return value - 0.02, value + 0.02

    return Figures(
        **more,
        accuracy=accuracy,
        exact=accuracy**8,
        bits=bits,
        by_letter=by_letter,
        by_depth=by_depth,
        by_book=by_book or [accuracy] * 64,
        intervals=Intervals(
            accuracy=around(accuracy),
            exact=around(accuracy**8),
            bits=around(bits),
            by_letter=list(map(around, by_letter)),
            by_depth=list(map(around, by_depth)),
        ),
    )


def made_cost(length, size, operations, **changes):
    fields = {
        "notebook_bytes": size * length,
        "read_operations": 1000 + operations * length,
        "bytes_per_token": size,
        "operations_per_token": operations,
        "peak_bytes": 1,
        "holds_book": False,
    }
    return Cost(**fields | changes)


GATES_OWN = "the gate's number, and no more"
RATES = {
    "candidate": 20,
    "written-state": 1,
    "no-ledger": 400,
    "full-attention": 400,
    "uncompressed": 100,
    "no-memory": 0,
}


@cache
def _asked(gate, seeds, sizes):
    seeds = load_gate(gate).seeds if seeds is GATES_OWN else seeds
    request = make_request("cells", gate, sizes=sizes, seeds=seeds)
    return request, audit_levels(request.gate, request.gate.levels)


def made_exam(
    change=lambda key: {},
    gate="quick",
    seeds=GATES_OWN,
    sizes=(),
    name=None,
    stream="final",
    **fields,
):
    """An exam that earns `scale up`, but for what `change` returns for a seat.

    None drops the seat. Else a dict may give outcome, parameters, curve, cost, or any figure.
    """
    request, audits = _asked(gate, seeds, sizes)
    request = request.model_copy(update={"stream": stream})
    if name:
        design = request.design.model_copy(update={"name": name, "options": {"name": name}})
        request = request.model_copy(update={"design": design})
    hardware = Hardware(devices=["cpu"], name="none", precision="float32", torch="2")
    now = datetime.now(UTC)
    exam = Exam(
        id=new_id(10),
        created=now,
        first_started=now,
        request=request,
        hardware=hardware,
        audits=audits,
        **fields,
    )
    asked, results = set(), []
    while keys := [key for key in wanted_keys(exam) if key not in asked]:
        asked |= set(keys)
        results += [
            _made_result(request, key, audits[key.level], **wanted)
            for key in keys
            if (wanted := change(key)) is not None
        ]
        exam = exam.evolve(results=tuple(sorted(results, key=lambda result: result.key)))
    return exam.model_copy(update={"verdict": judge(exam)})


def made_loads(kept):
    """Every load up to this many bits is kept, and the next is not."""
    sizes = [2**n for n in range(4, 15) if 2 ** (n + 1) <= max(kept, 32)]
    figures = {"books": 8, "interval": (0, 1), "exact": 0}
    return [
        Load(length=n, bits=4 * n, accuracy=4 * n <= kept, notebook_bytes=20 * n, **figures)
        for n in sizes
    ]


def _made_result(
    request, key, audit, outcome="finished", parameters=None, curve=None, cost=None, **figs
):
    size, level = request.size(key.size), request.gate.level(key.level)
    length, untrained = level.length, figs.pop("untrained", None)
    kept = figs.pop("kept", 4096)
    loads = made_loads(kept) if level.capacity and key.arm != "no-memory" else ()
    fit = Fit(shape=size.shape(8), parameters=parameters or size.parameters)
    if outcome != "finished":
        return Result(key=key, trial_id=new_id(20), trial=Trial(outcome=outcome, fit=fit))
    figs.setdefault("accuracy", audit.chance if key.arm == "no-memory" else 0.99)
    points = [
        Point(step=step, length=length, loss=1, accuracy=accuracy)
        for step, accuracy in (curve or {50: figs["accuracy"]}).items()
    ]
    tried = Try(
        step_scale=1, steps=points[-1].step, extended=False, seconds=1, selection=1, curve=points
    )
    trial = Trial(outcome=outcome, fit=fit, tries=[tried], chosen=0, weights="0" * 64)
    rate = RATES[key.arm]
    cost = made_cost(length, **{"size": rate, "operations": rate} | (cost or {}))
    return Result(
        key=key,
        trial_id=new_id(20),
        trial=trial.evolve(untrained=untrained),
        score_id=new_id(20),
        score=Score(
            outcome=outcome,
            figures=made_figures(**figs),
            cost=cost,
            loads=loads,
            seconds_per_book=1,
        ),
    )


def only(level=None, arm="candidate", seed=None, size=None, drop=False, **wanted):
    """A `change` for the seats that match."""

    def change(key):
        pairs = zip((size, level, seed, arm), key, strict=True)
        if all(asked in (None, value) for asked, value in pairs):
            return None if drop else dict(wanted)
        return {}

    return change


def both(first, second):
    return lambda key: None if None in (pair := (first(key), second(key))) else pair[0] | pair[1]


def store(runs, *exams):
    """Save made-up exams, with their trials and scores."""
    with runs.database.session(write=True) as session:
        for exam in exams:
            work = [(r.trial_id, r.trial) for r in exam.results]
            work += [(r.score_id, r.score) for r in exam.results if r.score]
            for kind in (Trial, Score):
                rows = (work_row(key, exam.created, key, x) for key, x in work if type(x) is kind)
                add_rows(session, work_table(kind), rows)
        replace_exams(session, list(map(exam_rows, exams)))

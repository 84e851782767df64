"""Inspect an untrained student: integrity, wiring and cost."""

from cogito.specs.gate import AUDIT
from cogito.specs.jobs import CheckJob, Progress, WiringJob
from cogito.specs.results import Check, Wiring
from cogito.tasks.streams import Stream
from cogito.trial.build import build, pack
from cogito.trial.cost import cost
from cogito.trial.fit import fit
from cogito.trial.hardware import Desk
from cogito.trial.integrity import faults
from cogito.trial.paper import Paper
from cogito.trial.signature import signature
from cogito.trial.wiring import wiring


def check(job: CheckJob, desk: Desk) -> Check:
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    student = build(job.design, fitted.shape, job.seed).to(desk.device).eval()
    if found := faults(job, fitted.shape, pack(student.state_dict()), desk):
        return Check(fit=fitted, faults=tuple(found), wiring=None, costs={})
    stream, costs = Stream(job.task, AUDIT, job.seed), {}
    for length in (max(n, stream.task.shortest) for n in job.cost_lengths):
        desk.report(Progress(phase="measuring"))
        costs[length] = cost(student, student, stream, length, desk.device)
    built = wiring(student, fitted.shape, stream, max(costs), desk.device)
    signed = signature(
        student, Paper.of(stream.batch(0, 2, min(costs)), desk.device, student.trace)
    )
    return Check(fit=fitted, faults=(), wiring=built, costs=costs, signature=signed)


def wiring_job(job: WiringJob, desk: Desk) -> Wiring:
    shape = fit(job.design, job.size, job.vocabulary, job.words).shape
    student = build(job.design, shape).to(desk.device).eval()
    return wiring(student, shape, Stream(job.task, AUDIT, 0), job.longest, desk.device)

"""A loop whose workers train nothing: a function of the design gives each score."""

import hashlib
from pathlib import Path

from cogito.config.load_design import load_design
from cogito.config.overrides import flat, vary
from cogito.config.versions import job_fingerprint
from cogito.execution.executor import Executor
from cogito.loop import resume
from cogito.loop.proposers import Proposer
from cogito.loop.state import LoopState, template
from cogito.loop.supervisor import Supervisor
from cogito.specs import jobs
from cogito.specs.loop import Limits, Proposal
from cogito.specs.results import Check, Estimate, Fit, Hardware, Score, Signature, Trial
from cogito.store.loops import LoopStore
from cogito.store.runs import Runs
from tests.kit import MICRO
from tests.made import RATES, made_cost, made_figures


class Killed(BaseException):
    pass


class Pretend(Executor):
    """`accuracy(options, job)` gives a candidate's score, or a Failure."""

    echo = staticmethod(print)
    controls = 0.99

    def __init__(self, accuracy, size=1, lives=None):
        self.accuracy, self.size, self.lives = accuracy, size, lives
        self.waiting, self.done = {}, []

    def __exit__(self, *_):
        pass

    def warm(self, workers):
        pass

    def submit(self, key, job, weights, limit, large):
        self.waiting[key] = job

    def cancel(self, key):
        del self.waiting[key]

    def poll(self):
        for key in list(self.waiting)[:1]:
            job = self.waiting.pop(key)
            if isinstance(job, jobs.StudentJob):
                if self.lives == len(self.done):
                    raise Killed
                self.done.append(job)
            yield key, self.answer(job)

    def answer(self, job):
        if isinstance(job, jobs.SurveyJob):
            return Hardware(devices=["cpu"], name="none", precision="float32", torch="2")
        if isinstance(job, jobs.EstimateJob):
            pace = Estimate(
                seconds_per_step=job.size.parameters / 1e8, seconds_per_book=0, peak_bytes=1
            )
            return {level.name: pace for level in job.levels}
        options, control = flat(job.design), job.design.name in RATES
        rate = (
            RATES[job.design.name] if control else 160 // options.get("writer.tokens_per_note", 1)
        )
        if isinstance(job, jobs.ScoreJob):
            known = 0.25 if job.design.name == "no-memory" else self.controls
            score = known if control else self.accuracy(options, job)
            if isinstance(score, jobs.Failure):
                return score
            figures = made_figures(**score if isinstance(score, dict) else {"accuracy": score})
            return Score(
                outcome="finished", figures=figures, cost=made_cost(job.length, rate, rate)
            )
        fit = Fit(shape=job.size.shape(8), parameters=job.size.parameters)
        if isinstance(job, jobs.CheckJob):
            signed = Signature(operations=str(job.design.options), moments=())
            costs = {160: made_cost(160, rate, rate)}
            return Check(fit=fit, faults=(), wiring=None, costs=costs, signature=signed)
        if isinstance(job, jobs.TrainJob):
            weights = job_fingerprint(job).encode() * 4000
            digest = hashlib.sha256(weights).hexdigest()
            return Trial(outcome="finished", fit=fit, weights=digest), weights
        return fit


def journal():
    return LoopStore(Runs(Path("runs.db").absolute(), create=True))


def script(*changes):
    """A proposer that makes these changes to the start, in turn."""

    def propose(context):
        designs = (vary(context.history[0].design, change) for change in changes)
        design = next((design for design in designs if not context.twin(design)), None)
        note = {"hypothesis": "h", "refuted_if": "r", "proposer": "test"}
        return design and Proposal(design=design, parent=1, **note)

    return propose


def night(workers, proposer, start="notes", gate=MICRO, corpus=None, **limits):
    """Run a loop, or go on with it. Returns its lab, with what it said."""
    design, said = start and load_design(start), []
    loop = resume.find(journal(), design, str(gate), False, corpus)
    loop = loop or resume.plan(design, str(gate), corpus)
    lab = LoopState(loop, template(loop, workers, None), journal(), workers, 60, said.append)
    lab.take_budget("test", Limits(**{"hours": 0.01} | limits))
    wrapped = type("Wrapped", (Proposer,), {"propose": staticmethod(proposer)})
    Supervisor(lab, wrapped()).run()
    lab.said = said
    return lab


def outcomes(lab):
    return [experiment.outcome for experiment in lab.experiments]

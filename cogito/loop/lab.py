"""What a loop's experiments share: the gate, the journal, the workers and the budget."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from cogito.exam.dispatch import Activity
from cogito.exam.request import request_for
from cogito.exam.sitting import fit_arms, prepare
from cogito.exam.workers import Workers
from cogito.loop import opening
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.exam import Exam, Request
from cogito.specs.gate import CANDIDATE, SELECTION, Gate
from cogito.specs.loop import Experiment, Limits, Loop, Proposal, best_of
from cogito.store.journal import Duplicate, Journal

CONFIRMING_SEEDS = 3


def request_in_loop(
    loop: Loop,
    gate: Gate,
    design: Design,
    file: str,
    stream: str = SELECTION,
    sizes: Sequence[str] = (),
) -> Request:
    """On the gating levels. Any stream but the selection stream has the hidden seeds."""
    hidden = stream != SELECTION
    gating = [level.name for level in gate.levels if level.gates]
    return request_for(
        design,
        gate,
        [file, "--gate", loop.gate, *loop.corpus_words],
        levels=gating if len(gating) < len(gate.levels) else (),
        sizes=sizes,
        seeds=max(gate.seeds, CONFIRMING_SEEDS * hidden),
        first_seed=loop.hidden_seed * hidden,
        stream=stream,
    )


def template(loop: Loop, workers: Workers, device: str | None) -> Exam:
    """A blank exam of the start. Bad input stops here, before anything is written."""
    opening.check_search(loop.start)
    asked = request_in_loop(loop, opening.fixed_gate(loop), loop.start, loop.start.path)
    return prepare(asked, workers, device, alone=False)


def vet(loop: Loop, proposal: Proposal, seconds: float) -> Activity[None]:
    """Refuse a design that cannot be built for the loop's gate."""
    design = proposal.design
    asked = request_in_loop(loop, opening.fixed_gate(loop), design, design.path)
    return fit_arms(asked.model_copy(update={"arms": (CANDIDATE,)}), seconds)


class Lab:
    def __init__(
        self,
        loop: Loop,
        template: Exam,
        journal: Journal,
        workers: Workers,
        code_seconds: float,
        say: Callable[[str], None],
    ) -> None:
        self.template, self.gate = template, template.request.gate
        self.loop = loop.model_copy(update={"pinned_gate": self.gate})
        self.journal, self.workers = journal, workers
        self.code_seconds, self.say = code_seconds, say
        self.limits, self.deadline = Limits(), math.inf
        self.challenger: int | None = None  # only one at a time, so the best stays put meanwhile
        opening.store(journal, self.loop)
        self.experiments = journal.experiments(loop)

    def refresh(self) -> None:
        """Take in new experiments, those of `cogito submit` included."""
        self.experiments += self.journal.experiments(self.loop, after=len(self.experiments))

    def queue(self, proposal: Proposal) -> None:
        try:
            with suppress(Duplicate):
                self.journal.add(self.loop, proposal)
        except InputError as error:
            self.say(f"A proposal is refused: {error}")
        self.refresh()

    def save(self, experiment: Experiment) -> None:
        self.journal.save(experiment)
        self.experiments[experiment.number - 1] = experiment

    @property
    def best(self) -> Experiment:
        return best_of(self.experiments)

    def exam(self, experiment: Experiment, stage: str = "gate") -> Exam | None:
        key = experiment.exams.get(stage)
        return self.journal.runs.get(key) if key else None

    @property
    def exams_ever(self) -> int:
        return sum(len(experiment.exams) for experiment in self.experiments)

    @property
    def out_of_exams(self) -> bool:
        spent = self.exams_ever - self.loop.earlier_exams
        return self.limits.exams is not None and spent >= self.limits.exams

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def disk_is_full(self) -> bool:
        """Past the limit, the weights of this loop's beaten designs go first."""
        runs, limit = self.journal.runs, self.limits.disk_bytes
        if limit is None or runs.bytes_on_disk() <= limit:
            return False
        best = self.best
        beaten = [x for x in self.experiments if x.done and x is not best]
        stages = [(x, stage) for x in beaten for stage in x.exams if not stage.startswith("rival")]
        for exam in filter(None, (self.exam(*stage) for stage in stages)):
            for result in exam.results:
                if result.seat.arm == CANDIDATE and result.trial.weights and not result.reused:
                    runs.weights.path(result.trial.weights).unlink(missing_ok=True)
        return runs.bytes_on_disk() > limit

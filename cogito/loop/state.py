"""A running loop: its gate, its experiments, its workers and its budget."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from cogito.analysis.archive import Archive
from cogito.exam.request import request_for
from cogito.exam.runner import fit_arms, prepare
from cogito.execution.executor import Executor
from cogito.execution.scheduler import Activity
from cogito.loop import resume
from cogito.loop.proposers import Proposer
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.exam import Exam, Request
from cogito.specs.gate import CANDIDATE, SELECTION, Gate
from cogito.specs.loop import Ending, Experiment, Limits, Loop, Proposal, Spent, best_of
from cogito.store.loops import Duplicate, LoopStore

# Of the experiments before this many, only the bests, the frontier and the open are in memory.
REMEMBERED = 1000


def request_in_loop(
    loop: Loop,
    gate: Gate,
    design: Design,
    file: str,
    stream: str = SELECTION,
    sizes: Sequence[str] = (),
) -> Request:
    """On the levels that a verdict needs. Any stream but selection has the hidden seeds.

    The controls keep to the usual seeds, unless the candidate is paired with them.
    """
    hidden = stream != SELECTION
    gating = [level.name for level in gate.levels if level.required or level.capacity]
    request = request_for(
        design,
        gate,
        [file, "--gate", loop.gate, *loop.corpus_words],
        levels=gating if len(gating) < len(gate.levels) else (),
        sizes=sizes,
        seeds=gate.seeds,
        first_seed=loop.hidden_seed * hidden,
        stream=stream,
    )
    return request.evolve(control_seeds=tuple(range(gate.seeds * hidden)))


def template(loop: Loop, workers: Executor, device: str | None) -> Exam:
    """A blank exam of the start. Bad input stops here, before anything is written."""
    resume.check_search(loop.start)
    asked = request_in_loop(loop, resume.fixed_gate(loop), loop.start, loop.start.path)
    return prepare(asked, workers, device, alone=False)


def vet(loop: Loop, proposal: Proposal, seconds: float) -> Activity[None]:
    """Refuse a design that cannot be built for the loop's gate."""
    design = proposal.design
    asked = request_in_loop(loop, resume.fixed_gate(loop), design, design.path)
    return fit_arms(asked.evolve(arms=(CANDIDATE,)), seconds)


class LoopState:
    """The one owner of a running loop's records. Others read them, and ask it for changes."""

    def __init__(
        self,
        loop: Loop,
        template: Exam,
        journal: LoopStore,
        workers: Executor,
        code_seconds: float,
        say: Callable[[str], None],
    ) -> None:
        self.template, self.gate = template, template.request.gate
        self.loop = loop.evolve(pinned_gate=self.gate)
        self.journal, self.workers = journal, workers
        self.code_seconds, self.say = code_seconds, say
        self.limits, self._began = Limits(), time.monotonic()
        self.challenged = False  # by only one at a time, so the best stays put meanwhile
        self._line: dict[int, tuple[float, ...]] = {}  # the promise of each that seems better
        resume.store(journal, self.loop)
        self._held: dict[int, Experiment] = {}
        self.forgotten: dict[str, int] = {}  # numbers, by their design's fingerprint
        self.latest = self._forgotten_exams = 0
        self.refresh()

    @property
    def experiments(self) -> list[Experiment]:
        """Those that are in memory, in order."""
        return list(self._held.values())

    def experiment(self, number: int) -> Experiment:
        return self._held.get(number) or self.journal.experiments(self.loop, number - 1, 1)[0]

    def take_budget(self, proposer: str, limits: Limits) -> None:
        """An interrupted loop goes on with what it had left. One that had ended starts afresh."""
        fields = {"proposer": proposer, "limits": limits}
        if self.loop.state == "ended":
            fields |= {"spent": Spent(), "earlier_exams": self.exams_ever}
        self.loop, self.limits = self.loop.evolve(**fields), limits
        self._began = time.monotonic() - self.loop.spent.seconds

    def report(
        self, status: str, reason: str, doing: Sequence[str], proposer: Proposer | None
    ) -> None:
        """With no proposer it runs only what was submitted, which spends nothing of the budget."""
        fields: dict[str, object] = {"doing": tuple(doing)}
        if proposer:
            seconds, exams = (
                time.monotonic() - self._began,
                self.exams_ever - self.loop.earlier_exams,
            )
            spent = Spent(
                seconds=seconds, exams=exams, calls=proposer.calls, tokens=proposer.tokens
            )
            fields |= {"spent": spent, "state": status, "reason": reason}
        self.loop = self.loop.evolve(**fields)
        self.journal.save_loop(self.loop)

    @contextmanager
    def in_line(self, number: int, promise: tuple[float, ...]) -> Iterator[None]:
        self._line[number] = promise
        try:
            yield
        finally:
            del self._line[number]

    @property
    def leaders(self) -> list[Experiment]:
        """The best, and the most promising of those that seem better."""
        numbers = sorted(self._line, key=self._line.__getitem__)[-1:]
        return [self.best, *map(self.experiment, numbers)]

    def may_challenge(self, number: int) -> bool:
        """The most promising goes first, since once it is the best the others may not beat it."""
        return not self.challenged and max(self._line, key=self._line.__getitem__) == number

    @contextmanager
    def challenge(self) -> Iterator[None]:
        self.challenged = True
        try:
            yield
        finally:
            self.challenged = False

    def refresh(self) -> None:
        """Take in new experiments, those of `cogito submit` included."""
        while new := self.journal.experiments(self.loop, self.latest, REMEMBERED):
            self._held |= {experiment.number: experiment for experiment in new}
            self.latest = new[-1].number
            self._forget()

    def _forget(self) -> None:
        if not (old := [x for x in self.experiments if x.number <= self.latest - REMEMBERED]):
            return
        frontier, best = Archive(self.experiments).members, self.best.number
        for x in old:
            challenged = x.confirmation and x.confirmation.rival == best
            if x.done and x.reign is None and x.number not in frontier and not challenged:
                self.forgotten[self._held.pop(x.number).design.fingerprint] = x.number
                self._forgotten_exams += x.counted_exams

    def queue(self, proposal: Proposal) -> None:
        try:
            with suppress(Duplicate):
                self.journal.add(self.loop, proposal)
        except InputError as error:
            self.say(f"A proposal is refused: {error}")
        self.refresh()

    def update(self, number: int, **fields: object) -> None:
        experiment = self._held[number].evolve(**fields)
        self.journal.save(experiment)
        self._held[number] = experiment

    def decide(self, number: int, outcome: Ending, detail: str) -> None:
        reigns = sum(experiment.reign is not None for experiment in self.experiments)
        crowned = outcome == "new best" or number == 1
        self.update(number, outcome=outcome, detail=detail, reign=reigns if crowned else None)
        self.say(f"{number}: {outcome}. {detail}")

    @property
    def best(self) -> Experiment:
        return best_of(self.experiments)

    def exam(self, experiment: Experiment, stage: str = "gate") -> Exam | None:
        key = experiment.exams.get(stage)
        return self.journal.runs.get(key) if key else None

    @property
    def exams_ever(self) -> int:
        return self._forgotten_exams + sum(x.counted_exams for x in self._held.values())

    @property
    def out_of_exams(self) -> bool:
        spent = self.exams_ever - self.loop.earlier_exams
        return self.limits.exams is not None and spent >= self.limits.exams

    @property
    def seconds_left(self) -> float:
        return 3600 * (self.limits.hours or math.inf) - (time.monotonic() - self._began)

    def disk_is_full(self) -> bool:
        """Past the limit, the weights of this loop's beaten designs go first."""
        runs, limit = self.journal.runs, self.limits.disk_bytes
        if limit is None or runs.bytes_on_disk() <= limit:
            return False
        best = self.best
        beaten = [x for x in self.journal.experiments(self.loop) if x.done and x != best]
        stages = [(x, stage) for x in beaten for stage in x.exams if not stage.startswith("rival")]
        for exam in filter(None, (self.exam(*stage) for stage in stages)):
            for result in exam.results:
                if result.key.arm == CANDIDATE and result.trial.weights and not result.reused:
                    runs.weights.path(result.trial.weights).unlink(missing_ok=True)
        return runs.bytes_on_disk() > limit

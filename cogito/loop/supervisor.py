"""Keep experiments running until a limit is reached, or there is nothing left to try."""

import threading
import time
from concurrent.futures import Future
from itertools import takewhile
from pathlib import Path

from cogito.config.tracebacks import blame
from cogito.config.versions import package_version
from cogito.execution.scheduler import Activity, Scheduler
from cogito.loop import resume
from cogito.loop.context import ProposerContext
from cogito.loop.experiment import ExperimentRunner
from cogito.loop.proposers import Proposer
from cogito.loop.proposers.search import fall_back
from cogito.loop.state import LoopState
from cogito.report import units
from cogito.specs.base import InfrastructureError
from cogito.specs.loop import FAILURES, Proposal

HEARTBEAT_SECONDS = 2.0
DISK_SECONDS = 20.0
WAITING = 4  # experiments that may be open, for each worker
# After this many failures in a row it pauses, for twice as long each time.
PATIENCE, FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 3, 5, 600


class Supervisor:
    """Without a proposer it runs what is queued, outside the loop's limits."""

    def __init__(self, state: LoopState, proposer: Proposer | None = None) -> None:
        self.state, self.proposer = state, proposer
        if proposer:
            proposer.limits, spent = state.limits, state.loop.spent
            proposer.calls, proposer.tokens = spent.calls, spent.tokens
        self.stop = threading.Event()
        self.scheduler = Scheduler(state.workers, state.journal.runs, state.say)
        self.begun: dict[int, Activity[None]] = {}
        self.asking: Future[Proposal | None] | None = None
        self.exhausted_at = -1  # how many experiments were done when nothing was left to propose
        self.paused_until, self.paused_after = 0.0, 0
        self.version, self.gate_text = package_version(), self._gate_text()

    def run(self) -> None:
        ending = ("stopped", "it broke")
        try:
            ending = self._work()
        finally:
            self.scheduler.close()
            self._beat(*ending)

    def _work(self) -> tuple[str, str]:
        state, limits, beaten, weighed = self.state, self.state.limits, 0.0, 0.0
        while not self.stop.is_set():
            now = time.monotonic()
            if now - beaten > HEARTBEAT_SECONDS:
                beaten = now
                state.refresh()
                self._beat("running")
            if now - weighed > DISK_SECONDS:
                weighed = now
                if state.disk_is_full():
                    return "ended", f"the disk limit of {units.size(limits.disk_bytes)} is reached"
            if state.seconds_left <= 0:
                return "ended", "its time is up"
            if not self._begin_more() and not self.scheduler.wants:
                if state.out_of_exams:
                    exams = units.several(limits.exams or 0, "exam")
                    return "ended", f"the limit of {exams} is reached"
                return "ended", "there is nothing left to try"
            self.scheduler.tick()
        return "stopped", "it was asked to stop"

    def _begin_more(self) -> bool:
        """Put an idle worker to use. False if nothing more can be begun for now."""
        state, wants = self.state, self.scheduler.wants
        self.begun = {
            number: x
            for number, x in self.begun.items()
            if x in wants or not state.experiment(number).done
        }
        self.scheduler.ended.clear()
        if self.asking and self.asking.done():
            if proposal := self.asking.result():
                if proposal.fallback:
                    state.say(f"Falling back to builtin. {proposal.fallback}")
                state.queue(proposal)
            else:
                self.exhausted_at = self._done
            self.asking = None
        # One that waits for its turn to be confirmed takes no worker.
        room = state.workers.size - max(sum(map(bool, wants.values())), len(wants) // WAITING)
        if wants and not (state.experiment(1).outcome and min(self.scheduler.spare, room) > 0):
            return True
        if waiting := [x for x in state.experiments if not x.done and x.number not in self.begun]:
            self._check_nothing_changed()
            self.begun[waiting[0].number] = ExperimentRunner(state, waiting[0].number).activity()
            self.scheduler.add(self.begun[waiting[0].number])
        elif not self.proposer or state.out_of_exams or self.exhausted_at == self._done:
            return False
        elif not self.asking and not self._pausing():
            idea, allowed = self.proposer.settings.idea or "", self.proposer.settings.allow_code
            context = ProposerContext.of(state.loop, state.gate, state.experiments, idea, allowed)
            context = context.evolve(forgotten=dict(state.forgotten))
            self.asking = _in_background(self.proposer, context)
        return True

    @property
    def _done(self) -> int:
        return self.state.latest - sum(not x.done for x in self.state.experiments)

    def _gate_text(self) -> bytes | None:
        path = Path(self.state.loop.gate)
        return path.read_bytes() if path.is_absolute() and path.is_file() else None

    def _check_nothing_changed(self) -> None:
        # Modules that the gate imports may be edited, since the loop runs its snapshot of them.
        if (text := self._gate_text()) != self.gate_text:
            resume.fixed_gate(self.state.loop)
            self.gate_text = text
        if package_version() != self.version:
            raise InfrastructureError(
                "cogito's own code has changed under the loop. Run the same command."
            )

    def _pausing(self) -> bool:
        ended = [experiment for experiment in self.state.experiments if experiment.done]
        failures = len(list(takewhile(lambda x: x.outcome in FAILURES, reversed(ended))))
        if failures >= PATIENCE and self.paused_after < self._done:
            pause = min(FIRST_PAUSE_SECONDS * 2 ** (failures - PATIENCE), LONGEST_PAUSE_SECONDS)
            self.paused_until, self.paused_after = time.monotonic() + pause, self._done
            self.state.say(f"{failures} experiments in a row have failed. Pausing for {pause} s.")
        return time.monotonic() < self.paused_until

    def _beat(self, status: str, reason: str = "") -> None:
        self.state.report(
            status, reason, self._doing() if status == "running" else (), self.proposer
        )

    def _doing(self) -> list[str]:
        lines = ["waiting for the proposer"] * bool(self.asking)
        for number, activity in self.begun.items():
            for name in self.scheduler.wants.get(activity, {}).keys() & self.scheduler.running:
                key, now = self.scheduler.running[name].key, self.scheduler.running[name].progress
                stage = list(self.state.experiment(number).exams)[-1]
                where = f"{stage}, {key.level}, {key.arm}" if key else "check"
                lines.append(
                    f"{number}: {where}: {now.phase}" + f" {now.done}/{now.total}" * bool(now.total)
                )
        return lines


def _proposal(proposer: Proposer, context: ProposerContext) -> Proposal | None:
    try:
        return (proposal := proposer.propose(context)) and context.admit(proposal)
    except InfrastructureError:
        raise
    except (Exception, SystemExit) as error:
        return fall_back(context, blame(error))


def _in_background(proposer: Proposer, context: ProposerContext) -> Future[Proposal | None]:
    """On a thread that does not hold up the loop's end, as an executor's would."""
    future: Future[Proposal | None] = Future()

    def ask() -> None:
        try:
            future.set_result(_proposal(proposer, context))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=ask, name="proposer", daemon=True).start()
    return future

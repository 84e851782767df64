"""Keep experiments running until a limit is reached, or there is nothing left to try."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import takewhile
from pathlib import Path
from typing import Literal

from cogito.exam.dispatch import Activity, Dispatcher
from cogito.loop import opening
from cogito.loop.adviser import Adviser
from cogito.loop.course import Course
from cogito.loop.lab import Lab
from cogito.loop.situation import Situation
from cogito.report import units
from cogito.specs.base import Breakdown
from cogito.specs.loop import FAILURES, Limits, Proposal, Spent
from cogito.specs.versions import package_version

HEARTBEAT_SECONDS = 2.0
DISK_SECONDS = 20.0
# After this many failures in a row it pauses, for twice as long each time.
PATIENCE, FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 3, 5, 600

Proposer = Callable[[Situation], Proposal | None]
State = Literal["running", "stopped", "ended"]


class Supervisor:
    """Without a proposer it runs what is queued, outside the loop's limits."""

    def __init__(
        self,
        lab: Lab,
        proposer: Proposer | None = None,
        idea: str = "",
        allow_code: bool = False,
    ) -> None:
        self.lab, self.proposer, self.idea, self.allow_code = lab, proposer, idea, allow_code
        self.stop = threading.Event()
        self.dispatcher = Dispatcher(lab.workers, lab.say)
        self.begun: dict[int, Activity[None]] = {}
        self.asking: Future[Proposal | None] | None = None
        self.exhausted_at = -1  # how many experiments were done when nothing was left to propose
        self.paused_until, self.paused_after = 0.0, 0
        self.version, self.began = package_version(), time.monotonic()
        self.gate_text = self._gate_text()

    def budget(self, name: str, limits: Limits) -> None:
        """An interrupted loop goes on with what it had left. One that had ended starts afresh."""
        lab = self.lab
        afresh = {"spent": Spent(), "earlier_exams": lab.exams_ever}
        fields = {"proposer": name, "limits": limits} | (
            afresh if lab.loop.state == "ended" else {}
        )
        lab.loop, lab.limits = lab.loop.model_copy(update=fields), limits
        self.began -= lab.loop.spent.seconds
        lab.deadline = self.began + 3600 * (limits.hours or 0)
        if isinstance(adviser := self.proposer, Adviser):
            adviser.limits, adviser.calls = limits, lab.loop.spent.calls
            adviser.tokens = lab.loop.spent.tokens

    def run(self) -> None:
        ending: tuple[State, str] = ("stopped", "it broke")
        try:
            ending = self._work()
        finally:
            self.dispatcher.close()
            self._beat(*ending)

    def _work(self) -> tuple[State, str]:
        lab, beaten, weighed = self.lab, 0.0, 0.0
        while not self.stop.is_set():
            now = time.monotonic()
            if now - beaten > HEARTBEAT_SECONDS:
                beaten = now
                lab.refresh()
                self._beat("running")
            if now - weighed > DISK_SECONDS:
                weighed = now
                if lab.disk_is_full():
                    return (
                        "ended",
                        f"the disk limit of {units.size(lab.limits.disk_bytes)} is reached",
                    )
            if lab.seconds_left <= 0:
                return "ended", "its time is up"
            if not self._begin_more() and not self.dispatcher.wants:
                if lab.out_of_exams:
                    return (
                        "ended",
                        f"the limit of {units.several(lab.limits.exams or 0, 'exam')} is reached",
                    )
                return "ended", "there is nothing left to try"
            self.dispatcher.tick()
        return "stopped", "it was asked to stop"

    def _begin_more(self) -> bool:
        """Put an idle worker to use. False if nothing more can be begun for now."""
        lab, active = self.lab, len(self.dispatcher.wants)
        if self.asking and self.asking.done():
            if proposal := self.asking.result():
                if proposal.fallback:
                    lab.say(f"Falling back to builtin. {proposal.fallback}")
                lab.queue(proposal)
            else:
                self.exhausted_at = self._done
            self.asking = None
        started = lab.experiments[0].outcome is not None
        if active and not (started and self.dispatcher.spare > 0 and active < lab.workers.size):
            return True
        if waiting := [x for x in lab.experiments if not x.done and x.number not in self.begun]:
            self._check_nothing_changed()
            self.begun[waiting[0].number] = Course(lab, waiting[0].number).activity()
            self.dispatcher.add(self.begun[waiting[0].number])
        elif not self.proposer or lab.out_of_exams or self.exhausted_at == self._done:
            return False
        elif not self.asking and not self._pausing():
            situation = Situation.of(
                lab.loop, lab.gate, lab.experiments, self.idea, self.allow_code
            )
            self.asking = _in_background(self.proposer, situation)
        return True

    @property
    def _done(self) -> int:
        return sum(experiment.done for experiment in self.lab.experiments)

    def _gate_text(self) -> bytes | None:
        path = Path(self.lab.loop.gate)
        return path.read_bytes() if path.is_absolute() and path.is_file() else None

    def _check_nothing_changed(self) -> None:
        # Modules that the gate imports may be edited, since the loop runs its snapshot of them.
        if (text := self._gate_text()) != self.gate_text:
            opening.fixed_gate(self.lab.loop)
            self.gate_text = text
        if package_version() != self.version:
            raise Breakdown("cogito's own code has changed under the loop. Run the same command.")

    def _pausing(self) -> bool:
        ended = [experiment for experiment in self.lab.experiments if experiment.done]
        failures = len(list(takewhile(lambda x: x.outcome in FAILURES, reversed(ended))))
        if failures >= PATIENCE and self.paused_after < len(ended):
            pause = min(FIRST_PAUSE_SECONDS * 2 ** (failures - PATIENCE), LONGEST_PAUSE_SECONDS)
            self.paused_until, self.paused_after = time.monotonic() + pause, len(ended)
            self.lab.say(f"{failures} experiments in a row have failed. Pausing for {pause} s.")
        return time.monotonic() < self.paused_until

    def _beat(self, state: State, reason: str = "") -> None:
        lab, adviser = self.lab, self.proposer
        fields: dict[str, object] = {"doing": tuple(self._doing()) if state == "running" else ()}
        if self.proposer:
            spent = Spent(
                seconds=time.monotonic() - self.began,
                exams=lab.exams_ever - lab.loop.earlier_exams,
                calls=adviser.calls if isinstance(adviser, Adviser) else 0,
                tokens=adviser.tokens if isinstance(adviser, Adviser) else 0,
            )
            fields |= {"spent": spent, "state": state, "reason": reason}
        lab.loop = lab.loop.model_copy(update=fields)
        lab.journal.save_loop(lab.loop)

    def _doing(self) -> list[str]:
        lines = ["waiting for the proposer"] * bool(self.asking)
        for number, activity in self.begun.items():
            for key in self.dispatcher.wants.get(activity, {}).keys() & self.dispatcher.running:
                seat, now = self.dispatcher.running[key].seat, self.dispatcher.running[key].progress
                stage = list(self.lab.experiments[number - 1].exams)[-1]
                where = f"{stage}, {seat.level}, {seat.arm}" if seat else "check"
                lines.append(
                    f"{number}: {where}: {now.phase}" + f" {now.done}/{now.total}" * bool(now.total)
                )
        return lines


def _in_background(proposer: Proposer, situation: Situation) -> Future[Proposal | None]:
    """On a thread that does not hold up the loop's end, as an executor's would."""
    future: Future[Proposal | None] = Future()

    def ask() -> None:
        try:
            future.set_result(proposer(situation))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return future

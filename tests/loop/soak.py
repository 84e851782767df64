"""Trials of the loop that are too long for the tests. Exits 1 on a miss."""

import argparse
import heapq
import os
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import chdir, closing, contextmanager
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean
from types import SimpleNamespace

from cogito.config.overrides import vary
from cogito.execution.executor import TICK_SECONDS
from cogito.loop.confirmation import Challenge
from cogito.loop.ranking import seems_better
from cogito.specs import jobs
from cogito.specs.loop import Proposal
from tests.kit import micro_gate
from tests.loop.simulation import Pretend, journal, night, script
from tests.made import made_exam

# A design's true score on one seed. The pass line is about 0.76.
NOISE = {
    "at the pass line": lambda random: random.gauss(0.76, 0.03),
    "far below it": lambda random: random.gauss(0.5, 0.05),
    "takes off on half of its seeds": lambda random: 0.98 if random.random() < 0.5 else 0.27,
}


@contextmanager
def fresh():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield micro_gate("one.yaml", 1)


def counting(most):
    """A proposer of designs that all differ, and all cost the same."""

    def propose(context):
        number = context.history[-1].number
        change = {"encoder.reach": 17 + number % 200, "step_scale": 1.2 ** (number // 200 - 25)}
        note = {"hypothesis": "h", "refuted_if": "r", "proposer": "soak"}
        design = vary(context.history[0].design, change)
        return Proposal(design=design, parent=1, **note) if number <= most else None

    return propose


class Paper(Challenge):
    """The real decisions of a confirmation, on made-up exams that are not stored."""

    def __init__(self, sat, experiments):
        def note(**fields):
            stages.record = experiments[-1] = SimpleNamespace(**vars(stages.record) | fields)

        state = SimpleNamespace(experiments=experiments, gate=SimpleNamespace(seeds=1), say=str)
        stages = SimpleNamespace(state=state, record=experiments[-1], number=0, note=note)
        self.sat = sat
        super().__init__(stages, experiments[0])

    def _sit(self, experiment, closing=False, against=None):
        yield from ()
        return self.sat(experiment.number, self.drawn.seeds, self.drawn.stream)

    def _on_another_form(self, confirmed):
        yield from ()


def promotes(noise, loop, proposals=100, lead=0):
    """Is any design promoted, when all have this true lead over the start?"""
    streams = {}

    @cache
    def sat(design, seeds, stream):
        def scored(key):
            own = f"{loop} {design} {key.seed} {stream == 'selection'}"
            random = Random(f"{own} {streams.setdefault(stream, len(streams))}")
            true = noise(Random(own)) + lead * bool(design)
            books = [min(1, random.gauss(true, 0.1)) for _ in range(64)]
            return {"accuracy": fmean(books), "by_book": books} if key.arm == "candidate" else {}

        return made_exam(scored, gate="one.yaml", seeds=seeds)

    experiments = [SimpleNamespace(number=0, confirmation=None, outcome="start")]
    for number in range(1, proposals + 1):
        if seems_better(sat(0, 1, "selection"), sat(number, 1, "selection")):
            experiments.append(SimpleNamespace(number=number, confirmation=None))
            try:
                next(Paper(sat, experiments).activity())
            except StopIteration as ending:
                if ending.value[0] == "new best":
                    return True
    return False


def luck(count=100):
    """How many loops promote one of 100 designs that are no better."""
    found = {}
    with fresh():
        for name, noise in NOISE.items():
            found[name] = sum(promotes(noise, loop) for loop in range(count))
            print(f"{name}: {found[name]} of {count} loops", flush=True)
    return 20 * max(found.values()) <= count


class Timed(Pretend):
    """Its clock runs while the coordinator works, and skips the time in which that would wait."""

    def __init__(self, size):
        super().__init__(lambda *_: 0.5, size)
        self.due, self.random = [], Random(0)
        self.skipped, self.worked, self.began = 0, 0, time.monotonic()

    @property
    def now(self):
        return time.monotonic() - self.began + self.skipped

    def submit(self, key, job, weights, limit, large):
        seconds = self.random.uniform(20, 100) if isinstance(job, jobs.TrainJob) else 3
        self.waiting[key] = job
        heapq.heappush(self.due, (self.now + seconds, seconds, key))

    def poll(self):
        for thread in threading.enumerate():
            if thread.name == "proposer":
                thread.join()
        self.skipped += min(max(self.due[0][0] - self.now, 0), TICK_SECONDS) if self.due else 0
        while self.due and self.due[0][0] <= self.now:
            _, seconds, key = heapq.heappop(self.due)
            self.worked += seconds
            yield key, self.answer(self.waiting.pop(key))


def scale(count=10_000, size=64):
    """How busy 64 workers are kept, and how the coordinator's memory grows."""
    workers, memory = Timed(size), {}

    def propose(context):
        if (number := context.history[-1].number) % (count // 5) == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            memory[number] = pages * os.sysconf("SC_PAGE_SIZE") >> 20
        return counting(count)(context)

    with fresh() as gate:
        night(workers, propose, gate=gate, hours=None)
    busy = workers.worked / size / workers.now
    print(f"{busy:.1%} busy. MiB by experiment: {memory}")
    return busy >= 0.9 and memory[count] <= 1.1 * min(memory.values())


def _stored():
    with closing(sqlite3.connect("runs.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        queries = {
            "trial": "SELECT id, fingerprint FROM trial",
            "score": "SELECT id, fingerprint FROM score",
            "exam": "SELECT id, verdict FROM exam WHERE verdict IS NOT NULL",
            "experiment": "SELECT number, outcome FROM experiment WHERE outcome IS NOT NULL",
        }
        return {k: set(connection.execute(x)) if k in tables else set() for k, x in queries.items()}


def _loop_until(gate, seconds):
    """In a process of its own, which is killed after this long. Did it end by itself?"""

    def accuracy(options, job):
        lucky = options["writer.heads"] == 2 and job.seed == 0
        return 0.99 if lucky or options["encoder.reach"] == 64 else 0.5

    changes = [{"writer.heads": n} for n in (4, 2)] + [{"encoder.reach": 64, "writer.heads": 16}]
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends it as SIGKILL would
            signal.setitimer(signal.ITIMER_REAL, seconds)
            night(Pretend(accuracy), script(*changes), gate=gate, hours=None)
            os._exit(0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGALRM)
    return status == 0


def kills(count=1000):
    """Loops that are killed at random moments end as an unbroken one does."""
    with fresh() as gate:
        night(Pretend(lambda *_: 0.5), script(), gate=gate, hours=None)  # which warms the caches
    with fresh() as gate:
        began = time.monotonic()
        _loop_until(gate, 600)
        whole, part = _stored(), (time.monotonic() - began) / 5
    random, killed, loops = Random(0), 0, 0
    while killed < count:
        with fresh() as gate:
            before, longest = dict.fromkeys(whole, frozenset()), part
            while not _loop_until(gate, random.uniform(1e-3, longest)):
                killed, now = killed + 1, _stored()
                assert all(before[table] <= now[table] for table in whole), "a row was lost"
                # Starting up may take longer than that, and then nothing would ever be stored.
                before, longest = now, longest * (1.1 if now == before else 0.8)
                assert longest < 100 * part, "it no longer gets anywhere"
            now, loops = _stored(), loops + 1
            assert now["experiment"] == whole["experiment"]
            for table in whole:
                assert len(now[table]) == len(whole[table]), f"{table}: a row was lost or doubled"
            runs = journal().runs
            assert all(runs.weights.get(r.trial.weights) for x in runs.exams() for r in x.results)
    print(f"{killed} kills of {loops} loops lost and doubled nothing.")
    return True


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (luck, scale, kills)}
    epilog = " ".join(f"{name}: {trial.__doc__}" for name, trial in trials.items())
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__, epilog=epilog)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("count", type=int, nargs="?", help="of loops, experiments or kills")
    asked = parser.parse_args()
    sys.exit(not trials[asked.trial](*filter(None, [asked.count])))

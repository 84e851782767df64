"""What a loop costs beside its training, early in a night and after many."""

from collections.abc import Iterator
from functools import partial
from random import Random

from benchmarks.commands import cogito, once, one_step_design, scratch
from benchmarks.timing import Row, race
from cogito.config.overrides import vary
from cogito.loop import resume
from cogito.loop.context import ExperimentView, ProposerContext
from cogito.loop.proposers.search import Builtin
from cogito.store.loops import LoopStore
from cogito.store.runs import Runs

EXAMS = 4
# Options that every notebook design with cells has, and values for them.
CHOICES = {"writer.heads": (2, 4, 8), "encoder.layers": (1, 2, 3), "window_scale": (1, 2)}


def loops() -> Iterator[Row]:
    with scratch() as database:
        start = ("loop", "--from", one_step_design(database), "--db", database)
        once(*start, "--max-exams", 1)  # which trains the controls
        yield Row("command", "loop", f"{EXAMS} one-step exams", once(*start, "--max-exams", EXAMS))
        journal = LoopStore(Runs(database))
        for count in (100, 1000):
            _fill(journal, count)
            case = f"{count:,} experiments"
            for name in ("status", "brief"):
                yield Row("command", name, case, race(partial(cogito, name, "--db", database))[0])
            searching = partial(Builtin().propose, _undiagnosed(resume.context(journal, "", False)))
            yield Row("propose", "builtin", case, race(searching)[0])


def _undiagnosed(context: ProposerContext) -> ProposerContext:
    """With no remedy to try, `builtin` has to search."""

    def bare(seen: ExperimentView) -> ExperimentView:
        found = seen.provisional and seen.provisional.evolve(diagnosis=())
        return seen.evolve(provisional=found)

    history = tuple(map(bare, context.history))
    return context.evolve(history=history, best=bare(context.best))


def _fill(journal: LoopStore, count: int) -> None:
    """With copies of the first experiment, each of another design."""
    first, *_ = known = journal.experiments(journal.loops()[0])
    for number in range(len(known) + 1, count + 1):
        change = {key: Random(f"{key}{number}").choice(values) for key, values in CHOICES.items()}
        fields = {"design": vary(first.design, change | {"step_scale": 1 + number / 10**4})}
        own = {
            "number": number,
            "parent": 1,
            "change": change,
            "reign": None,
            "outcome": "no better",
        }
        journal.save(first.evolve(**fields | own))

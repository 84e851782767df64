"""Replay the loop's stopping rules on stored curves. How many passes would they have dropped?"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from campaigns.runner import table
from cogito.analysis.early_stop import out_of_reach
from cogito.specs.exam import Exam, Result
from cogito.specs.gate import NO_MEMORY
from cogito.store import published
from cogito.store.export import read_lines
from cogito.trial.train.race import next_move
from cogito.trial.train.schedule import Schedule


def _stops(exam: Exam, result: Result) -> Iterator[tuple[str, bool]]:
    """Each rule that applies, and whether it would have ended the trial before its chosen try."""
    level, audit, first = (
        exam.level(result.key.level),
        exam.audits[result.key.level],
        result.trial.tries[0],
    )
    if (least := out_of_reach(level, audit)) is not None:
        schedule = Schedule(level.recipe, 1, level.length, audit.pass_line, least, hasty=True)
        yield "far behind at half of the budget", any(map(schedule.futile, first.curve))
    over = next_move([first], level.recipe, audit.pass_line, hasty=True) is None
    yield "no race of step sizes", over and result.trial.chosen != 0


def replay(exams: Iterable[Exam]) -> dict[str, tuple[int, int]]:
    """By rule, the trials that it would have dropped, of those that passed."""
    passes, dropped, seen = Counter[str](), Counter[str](), set[str]()
    for exam in exams:
        for result in exam.results:
            level, audit = exam.level(result.key.level), exam.audits[result.key.level]
            staked = result.key.arm != NO_MEMORY and not (level.weights_of or level.guessable)
            passed = result.figures and result.figures.accuracy >= audit.pass_line
            if staked and passed and result.trial_id not in seen:
                seen.add(result.trial_id)
                for rule, stops in _stops(exam, result):
                    passes[rule], dropped[rule] = passes[rule] + 1, dropped[rule] + stops
    return {rule: (dropped[rule], count) for rule, count in passes.items()}


def main(export: Path | None) -> None:
    found = replay(line.exam for line in read_lines(export or published.FILE))
    table(["rule", "dropped", "of passes"], ([rule, *counts] for rule, counts in found.items()))

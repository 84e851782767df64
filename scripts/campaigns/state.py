"""The campaign behind docs/results/ict.md."""

from collections.abc import Iterator
from typing import Any

import cogito
from campaigns.runner import points, table

TIMES = ("", "-x4", "-x16", "-x64")
POSITIONS = (4, 7, 16, 32, 128, 511)
GATING = ("mod7", "mod37", "s5")


def levels(*tasks: str) -> list[str]:
    return [task + times for task in tasks for times in TIMES]


ALONE: dict[str, Any] = {"arms": ["candidate"], "finish": True}
STUDIES: dict[str, dict[str, Any]] = {
    "ict-dense": {"design": "ict-dense", "finish": True},
    "three seeds": {
        "design": "ict-dense",
        "levels": levels(*GATING),
        "seeds": 3,
        "arms": ["candidate", "full-attention"],
        "finish": True,
    },
    "ict-sparse": {"design": "ict-sparse", "levels": levels(*GATING), **ALONE},
    "ict-two-pass": {"design": "ict-two-pass", "levels": levels("mod7", "mod37"), **ALONE},
    "stop-gradient": {
        "design": "ict-dense",
        "options": {"training.kind": "stop-gradient"},
        "levels": levels("mod7", "mod37"),
        **ALONE,
    },
}


def rows(name: str, exam: cogito.ExamReport) -> Iterator[list[object]]:
    found = {level.name: level for level in exam.levels}
    for task in (level for level in exam.levels if not level.weights_of):
        for arm, results in task.arms.items():
            for index, first in enumerate(results.seeds):
                seeds = [found[level].arms[arm].seeds[index] for level in levels(task.name)]
                places = seeds[-1].by_letter
                shares = [first.parallel, *(seed.accuracy for seed in seeds)]
                shares += [places[place - 1] if places else None for place in POSITIONS]
                cells = map(points, shares)
                yield [name if arm == "candidate" else arm, task.name, first.seed, *cells]


def main() -> None:
    exams = {name: cogito.run_exam(**study) for name, study in STUDIES.items()}
    columns = ["student", "task", "seed", "parallel", "1x", "4x", "16x", "64x"]
    columns += [f"at {place}" for place in POSITIONS]
    table(columns, (row for name, exam in exams.items() for row in rows(name, exam)))

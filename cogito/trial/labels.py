"""A trained student that takes the task's own tokens, whatever its seed called them."""

from typing import Any

import torch
from torch import Tensor

from cogito.specs.design import Design
from cogito.specs.results import Trial
from cogito.students.contract import Notebook, Student
from cogito.tasks.task import relabelling
from cogito.trial.build import build


def trained_student(design: Design, trial: Trial, seed: int, weights: bytes) -> Student:
    """Its `labels[token]` is the token that its weights know."""
    assert trial.fit
    student, count = (
        build(design, trial.fit.shape, seed, weights).eval(),
        trial.fit.shape.vocabulary,
    )
    labels = torch.tensor(relabelling(count, seed)) if trial.relabelled else torch.arange(count)
    vars(student)["labels"] = labels
    if trial.relabelled:
        _translate(student, labels)
    return student


def _translate(student: Student, labels: Tensor) -> None:
    """Only the outermost call is translated, since one method may call another."""
    inside = False

    def translated(method: Any) -> Any:
        def call(*given: Notebook | Tensor, **named: Notebook | Tensor) -> Any:
            nonlocal inside
            if inside:
                return method(*given, **named)

            def known(x: Any) -> Any:
                return labels.to(x.device)[x] if isinstance(x, Tensor) else x

            inside = True
            try:
                result = method(*map(known, given), **{k: known(x) for k, x in named.items()})
            finally:
                inside = False
            if isinstance(result, tuple):
                return result[0][..., labels], result[1]
            return result[..., labels] if isinstance(result, Tensor) else result

        return call

    for name in ("write", "read", "advance", "observe"):
        vars(student)[name] = translated(getattr(student, name))

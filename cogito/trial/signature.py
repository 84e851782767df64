"""Tell a copy of a design from a change, by what it runs and how its weights start."""

import hashlib
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from cogito.specs.results import Signature
from cogito.students.contract import Student
from cogito.trial.learner import training_loss
from cogito.trial.meter import Observer
from cogito.trial.paper import Paper


class Trace(Observer):
    def __init__(self) -> None:
        super().__init__()
        self.hash = hashlib.sha256()

    def observe(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        def described(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor):
                return leaf if isinstance(leaf, int | float | str | torch.dtype) else None
            written_out = func is torch.ops.aten.lift_fresh.default
            return leaf.tolist() if written_out else (leaf.shape, leaf.dtype)

        self.hash.update(repr((str(func), *map(described, tree_leaves((args, kwargs))))).encode())


def signature(student: Student, paper: Paper) -> Signature:
    # Constants that are not saved with the weights count too.
    saved = student.state_dict()
    unsaved = [x for name, x in student.named_buffers() if name not in saved]
    unsaved += [x for m in student.modules() for x in vars(m).values() if isinstance(x, Tensor)]
    start = [x.detach().real.float().nan_to_num(0, 0, 0) for x in (*saved.values(), *unsaved)]
    moments = [(x.numel(), x.mean().item(), x.std(correction=0).item()) for x in start if x.numel()]
    with Trace() as trace:
        if (loss := training_loss(student.train(), paper)).requires_grad:
            loss.backward()
    return Signature(operations=trace.hash.hexdigest(), moments=tuple(moments))

"""Compile a student's blocks, where the training is long enough to repay it."""

import os
import shutil
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from cogito.specs.jobs import TrainJob
from cogito.students.layers import Block

# The least work that repays compiling on a GPU, as steps x tokens x parameters. On a CPU the
# compiled blocks are slower than the library's kernels, in float32 and in bf16.
WORTH_IT = 5e13
# A block is compiled again for each way that it is called, such as with a cache and without.
VARIANTS = 32


def repays(job: TrainJob, device: torch.device) -> bool:
    tokens = job.recipe.rows(job.length) * job.length
    work = job.recipe.steps * tokens * job.size.parameters
    return device.type == "cuda" and work >= WORTH_IT


def compile_blocks(student: nn.Module) -> None:
    """For training steps only. Where there is no compiler, or it fails, they run as before."""
    if not shutil.which(os.environ.get("CXX", "g++")):
        return
    torch._dynamo.config.suppress_errors = True
    # Or the backward pass is compiled when it first runs, where its failure is not suppressed.
    torch._functorch.config.force_non_lazy_backward_lowering = True
    torch._dynamo.config.recompile_limit = VARIANTS
    for module in student.modules():
        if isinstance(module, Block):
            vars(module)["forward"] = _in_training(module.forward)


def _in_training(plain: Callable[..., Any]) -> Callable[..., Any]:
    fused = torch.compile(plain, dynamic=True, options={"compile_threads": 1})

    def forward(*arguments: Any, **keywords: Any) -> Any:
        outermost = torch.is_grad_enabled() and not torch.compiler.is_compiling()
        return (fused if outermost else plain)(*arguments, **keywords)

    return forward

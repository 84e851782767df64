"""Muon on the hidden matrices, and Adam on everything else."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from cogito.specs.gate import Recipe

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
MAX_GRADIENT_NORM = 1.0

Moments = tuple[Tensor, Tensor, Tensor, Tensor]


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each of (count, rows, columns) near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def hidden_matrices(model: nn.Module, run: Callable[[], Tensor]) -> list[Tensor]:
    """The weights of the linear layers, less the one whose output `run` returns as logits."""
    layers = [module for module in model.modules() if isinstance(module, nn.Linear)]
    called: list[nn.Linear] = []
    hooks = [layer.register_forward_hook(lambda m, *_: called.append(m)) for layer in layers]
    with torch.no_grad():
        vocabulary = run().shape[-1]
    for hook in hooks:
        hook.remove()
    heads = [layer for layer in called[-1:] if layer.out_features == vocabulary]
    tables = [module for module in model.modules() if isinstance(module, nn.Embedding)]
    chosen = {layer.weight for layer in layers} - {module.weight for module in (*heads, *tables)}
    return [p for p in model.parameters() if p in chosen and p.requires_grad]


class Optimiser:
    """Matrices of one shape are updated together, in one batch of products."""

    def __init__(
        self, model: nn.Module, matrices: list[Tensor], recipe: Recipe, precision: str
    ) -> None:
        self.recipe, self.dtype = recipe, getattr(torch, precision)
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        # A tensor, so that a recorded step follows the schedule.
        self.scale = torch.zeros((), device=next((p.device for p in self.parameters), None))
        groups = defaultdict(list)
        for matrix in matrices:
            groups[matrix.shape].append(matrix)
        self.groups = [(same, torch.zeros_like(torch.stack(same))) for same in groups.values()]
        taken = set(matrices)
        tables = {m.weight for m in model.modules() if isinstance(m, nn.Embedding)}
        linear = {m.weight for m in model.modules() if isinstance(m, nn.Linear)}
        decaying = tables | linear if recipe.weight_decay else set()
        decaying -= {p for p in decaying if getattr(p, "_no_weight_decay", False)}
        self.decaying: list[Tensor] = [p for p in self.parameters if p in decaying]
        # By step size. Each has its two moments and its count of steps.
        self.rest: defaultdict[float, list[Moments]] = defaultdict(list)
        for p in (p for p in self.parameters if p not in taken):
            step = (p in tables and recipe.table_step) or recipe.other_step
            count = torch.zeros((), device=p.device)
            self.rest[step].append((p, torch.zeros_like(p), torch.zeros_like(p), count))

    @property
    def state(self) -> list[Tensor]:
        moments = [x for rest in self.rest.values() for row in rest for x in row[1:]]
        return [*(momentum for _, momentum in self.groups), *moments]

    @torch.no_grad()
    def step(self) -> None:
        """Apply and clear the gradients, at `scale` times the recipe's step sizes."""
        recipe = self.recipe
        nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM, foreach=True)
        if self.decaying:
            torch._foreach_mul_(self.decaying, 1 - recipe.weight_decay * self.scale)
        for size, rest in self.rest.items():
            self._adam(rest, size * self.scale)
        for matrices, momentum in self.groups:
            grads = torch.stack(
                [torch.zeros_like(m) if m.grad is None else m.grad for m in matrices]
            )
            momentum.lerp_(grads, 1 - recipe.momentum)
            updates = orthogonalise(grads.lerp_(momentum, recipe.momentum).to(self.dtype))
            rows, columns = matrices[0].shape
            step = self.scale * (-recipe.matrix_step * max(1, rows / columns) ** 0.5)
            torch._foreach_add_(matrices, (updates.to(grads.dtype) * step).contiguous().unbind())
        self.clear()

    def clear(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def _adam(self, rest: list[Moments], step: Tensor) -> None:
        # The function, because the class imports torch's compiler, which takes seconds.
        if active := [row for row in rest if row[0].grad is not None]:
            parameters, means, squares, steps = map(list, zip(*active, strict=True))
            adam(
                parameters,
                [p.grad for p in parameters],
                means,
                squares,
                [],
                steps,
                fused=all(p.is_floating_point() for p in parameters),
                has_complex=any(p.is_complex() for p in parameters),
                capturable=step.is_cuda,
                amsgrad=False,
                beta1=0.9,
                beta2=0.95,
                lr=step,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )

"""Linear attention and its heirs. Each keeps `state_size` numbers for each channel of the model."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.base import InputError
from cogito.students.baselines.recurrence import FASTEST_CHANNEL_DECAY, recur
from cogito.students.layers import linear, rotate, rotation

TAPS = 4
State = dict[str, Tensor]


def _heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def _rms(x: Tensor) -> Tensor:
    return x * (x.square().mean(dim=-1, keepdim=True) + 1e-5).rsqrt()


def _unit(x: Tensor) -> Tensor:
    return x * (x.square().sum(dim=-1, keepdim=True) + 1e-6).rsqrt()


def checked(state_size: int, heads: int, d_model: int) -> None:
    if not (isinstance(state_size, int) and 4 <= state_size <= 4096 and state_size % 4 == 0):
        raise InputError("options: state_size: give a multiple of 4, from 4 to 4,096.")
    if not (isinstance(heads, int) and heads >= 1):
        raise InputError("options: heads: give a whole number from 1 up.")
    if d_model % (2 * heads):
        raise ValueError(f"a width of {d_model} does not divide among {heads} heads")


class ShortConvolution(nn.Module):
    """Causal and channel by channel, followed by SiLU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width, 1, 1, TAPS).uniform_(-0.5, 0.5))

    def forward(self, x: Tensor, before: Tensor | None) -> tuple[Tensor, Tensor]:
        x = F.pad(x, (0, 0, TAPS - 1, 0)) if before is None else torch.cat([before, x], dim=1)
        # As an image with its channels last, for which a CPU has a quick kernel.
        y = F.conv2d(x.mT[:, :, None], self.weight, groups=len(self.weight))
        return F.silu(y[:, :, 0].mT), x[:, 1 - TAPS :].clone()


class LinearAttention(nn.Module):
    """The state only adds up. The other layers change how it is written, and how it fades.

    All have the short convolution and the normalised, gated output, so that they differ in their
    recurrence alone.
    """

    def __init__(self, d_model: int, state_size: int = 32, heads: int = 2) -> None:
        super().__init__()
        checked(state_size, heads, d_model)
        self.heads, self.state_size = heads, state_size
        self.widths = [self.key_heads * state_size] * 2 + [d_model]
        self.project = linear(d_model, sum(self.widths))
        self.convolution = ShortConvolution(sum(self.widths))
        self.gate, self.out = linear(d_model, d_model), linear(d_model, d_model, 0.5)
        self.add_weights(d_model)

    @property
    def key_heads(self) -> int:
        return self.heads

    def add_weights(self, d_model: int) -> None:
        pass

    def terms(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> dict[str, Tensor]:
        """The arguments of `recur`. `seen` counts the tokens before these."""
        return {"q": _unit(q), "k": _unit(k), "v": v}

    def output(self, y: Tensor, v: Tensor, gate: Tensor) -> Tensor:
        return _rms(y).transpose(1, 2).flatten(2) * gate

    def forward(self, x: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        before = state or {}
        mixed, recent = self.convolution(self.project(x), before.get("recent"))
        counts = (self.key_heads, self.key_heads, self.heads)
        q, k, v = map(_heads, mixed.split(self.widths, dim=-1), counts)
        shape = (len(x), self.heads, self.state_size, v.shape[-1])
        memory = before["memory"] if state else torch.zeros(shape, device=x.device)
        seen = before["seen"] if state else torch.zeros(len(x), dtype=torch.long, device=x.device)
        y, memory = recur(state=memory, **self.terms(x, q, k, v, seen))
        y = self.out(self.output(y, v, F.silu(self.gate(x))))
        return y, {"memory": memory, "recent": recent, "seen": seen + x.shape[1]}


class RetNet(LinearAttention):
    """A fixed decay for each head, and rotary positions (arXiv 2307.08621)."""

    def terms(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> dict[str, Tensor]:
        turn = rotation(seen[0] + torch.arange(x.shape[1], device=x.device), self.state_size)
        q, k = (rotate(_unit(z).transpose(1, 2), turn).transpose(1, 2) for z in (q, k))
        # The paper's range for its experiments: from 1/32 of the state a token, to 1/512.
        lost = torch.logspace(-5, -9, self.heads, base=2, device=x.device)
        return {
            "q": q,
            "k": k,
            "v": v,
            "decay": (-lost).log1p()[:, None, None].expand_as(v[..., :1]),
        }


class Gla(LinearAttention):
    """Gated linear attention: the input sets a decay for each key channel (arXiv 2312.06635)."""

    rank, temperature = 16, 16

    def add_weights(self, d_model: int) -> None:
        self.forget = nn.Sequential(
            linear(d_model, self.rank), nn.Linear(self.rank, self.widths[0])
        )

    def terms(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> dict[str, Tensor]:
        decay = F.logsigmoid(_heads(self.forget(x), self.heads).float()) / self.temperature
        return super().terms(x, q, k, v, seen) | {"decay": decay.clamp(min=FASTEST_CHANNEL_DECAY)}


class _Selective(nn.Module):
    """Mamba-2's step, which the input sets for each head, and the decay that goes with it."""

    def __init__(self, d_model: int, heads: int, least_step: float, most_rate: float) -> None:
        super().__init__()
        self.project = linear(d_model, heads, 0.5)
        # Within Mamba-2's ranges. A draw for so few heads might leave none that is slow.
        steps = least_step * torch.logspace(0, 1, heads)
        self.bias = nn.Parameter(steps.expm1().log())
        self.log_rate = nn.Parameter(torch.linspace(0, math.log(most_rate), heads))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        step = F.softplus(self.project(x).float() + self.bias)
        return step.mT[..., None], (-step * self.log_rate.exp()).mT[..., None]


class Mamba2(LinearAttention):
    """A scalar decay for each head. The heads share their keys and queries (arXiv 2405.21060)."""

    key_heads = 1

    def add_weights(self, d_model: int) -> None:
        # The step also scales each write. With a smaller one, the skip drowns the state.
        self.selective = _Selective(d_model, self.heads, least_step=0.01, most_rate=1)
        self.skip = nn.Parameter(torch.ones(self.heads, 1, 1))

    def terms(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> dict[str, Tensor]:
        step, decay = self.selective(x)
        return {"q": q, "k": k, "v": v * step, "decay": decay}

    def output(self, y: Tensor, v: Tensor, gate: Tensor) -> Tensor:
        return _rms((y + self.skip * v).transpose(1, 2).flatten(2) * gate)


class DeltaNet(LinearAttention):
    """A write replaces what its key held, as strongly as the input says (arXiv 2406.06484)."""

    def add_weights(self, d_model: int) -> None:
        self.strength = linear(d_model, self.heads, 0.5)

    def terms(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> dict[str, Tensor]:
        strength = self.strength(x).sigmoid().mT[..., None]
        return super().terms(x, q, k, v, seen) | {"strength": strength}


class GatedDeltaNet(DeltaNet):
    """The delta rule with Mamba-2's decay (arXiv 2412.06464)."""

    def add_weights(self, d_model: int) -> None:
        super().add_weights(d_model)
        self.selective = _Selective(d_model, self.heads, least_step=0.001, most_rate=self.heads)

    def terms(self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> dict[str, Tensor]:
        return super().terms(x, q, k, v, seen) | {"decay": self.selective(x)[1]}

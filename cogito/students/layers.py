"""Layers that the shipped students share.

They depart from a standard transformer in three ways. Each embedding is a learned mix of a few
neighbours. Queries and keys are normalised. Values are rotated like keys and rotated back at the
query, so attending to a token also tells how far away it is.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.notebook import SHIFT

Cache = tuple[Tensor, Tensor]  # keys and values, each (batch, heads, time, head width)

PLAIN_ATTENTION_LIMIT = 1024
# The fused float32 kernel of a GPU holds a row's stride in 32 bits.
LARGEST_STRIDE = 2**31 - 1
NEAR_QUERIES = 128


class Block(nn.Module):
    """A layer that is worth compiling. It is compiled once, for every depth, design and length."""


def norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def linear(inputs: int, outputs: int, scale: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.normal_(layer.weight, std=scale / inputs**0.5)
    return layer


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1))


def rotation(positions: Tensor, head_width: int, slowest: float = 100.0) -> Tensor:
    """(time, 1, head_width / 2, 2) cosines and sines. Half the channels stay still."""
    pairs = head_width // 4
    speeds = torch.zeros(head_width // 2, dtype=torch.float64, device=positions.device)
    speeds[:pairs] = 1.5 * torch.logspace(0, -1, pairs, base=slowest, device=positions.device)
    angles = positions[:, None, None] * speeds
    return torch.stack([angles.cos(), angles.sin()], dim=-1).float()


def rotate(x: Tensor, turn: Tensor, back: bool = False) -> Tensor:
    """x is (batch, time, heads, head width)."""
    pairs = x.float().contiguous().unflatten(-1, (-1, 2))
    if torch.compiler.is_compiling():  # which cannot fuse complex numbers
        (a, b), (cos, sin) = pairs.unbind(-1), turn.unbind(-1)
        sin = -sin if back else sin
        turned = torch.stack([a * cos - b * sin, a * sin + b * cos], dim=-1)
    else:
        spin = torch.view_as_complex(turn)
        turned = torch.view_as_real(torch.view_as_complex(pairs) * (spin.conj() if back else spin))
    return turned.flatten(-2).to(x.dtype)


def _on_onednn() -> bool:
    """Two products there are quicker to train through than the fused kernel."""
    if torch.compiler.is_compiling():  # which cannot trace the question
        return False
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    return torch.is_autocast_enabled("cpu") or matmul.fp32_precision == "bf16"


def attend(
    q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None = None, causal: bool = False
) -> Tensor:
    """Attention over (batch, heads, time, head width). Causal queries are the keys' last tokens."""
    new, total = q.shape[2], k.shape[2]
    plain = q.requires_grad and q.is_cpu and total <= PLAIN_ATTENTION_LIMIT and _on_onednn()
    plain = plain or k.shape[1] * total * k.shape[3] > LARGEST_STRIDE
    if causal and new == total and not plain:
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)
    if causal and new > 1:
        bias = q.new_full((new, total), -torch.inf).triu(total - new + 1)
    if not plain:
        return F.scaled_dot_product_attention(q, k, v, attn_mask=bias)
    scores = q * q.shape[-1] ** -0.5 @ k.mT
    return (scores if bias is None else scores + bias.to(scores.dtype)).softmax(dim=-1) @ v


def by_book(x: Tensor, books: int) -> Tensor:
    """(questions, heads, time, width) to (books, heads, the time of all its questions, width)."""
    return x.unflatten(0, (books, -1)).transpose(1, 2).flatten(2, 3)


def by_question(x: Tensor, questions: int) -> Tensor:
    return x.unflatten(2, (questions // len(x), -1)).transpose(1, 2).flatten(0, 1)


def attend_to_shared(q: Tensor, k: Tensor, v: Tensor, past: Cache) -> Tensor:
    """Causal attention of each question over its book's cache, which is not copied, and itself."""
    books, time = len(past[0]), q.shape[2]
    places = torch.arange(len(q) // books * time, device=q.device)
    sees = (places <= places[:, None]) & (places // time == places[:, None] // time)
    bias = F.pad(torch.where(sees, 0, -torch.inf).to(q.dtype), (past[0].shape[2], 0))
    k, v = (torch.cat([old, by_book(x, books)], dim=2) for old, x in zip(past, (k, v), strict=True))
    return by_question(attend(by_book(q, books), k, v, bias), len(q))


def attend_near(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    """Causal attention over the last `window` tokens, in time that is linear in the length."""
    parts, end = [], k.shape[2] - q.shape[2]
    if q.shape[2] == 1 and end < window:
        # For one query and a few keys, sums of products beat a kernel's call for each head.
        scores = (q * k).sum(dim=-1, keepdim=True) * q.shape[-1] ** -0.5
        return (scores.softmax(dim=2) * v).sum(dim=2, keepdim=True)
    for queries in q.split(NEAR_QUERIES, dim=2):
        before = min(end, window - 1)
        seen, end = slice(end - before, end + queries.shape[2]), end + queries.shape[2]
        hidden = q.new_full((queries.shape[2], before + queries.shape[2]), -torch.inf)
        bias = hidden.triu(before + 1) + hidden.tril(before - window)
        parts.append(attend(queries, k[:, :, seen], v[:, :, seen], bias))
    return torch.cat(parts, dim=2)


class ShiftedEmbedding(Block):
    """A two-way one also mixes in the next tokens, so a marker's state holds the key after it."""

    def __init__(self, vocabulary: int, width: int, two_way: bool = False) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary, width)
        self.ahead = (SHIFT - 1) * two_way
        mix = 0.5 * torch.randn(SHIFT + self.ahead, width)
        mix[SHIFT - 1] += 1
        self.mix = nn.Parameter(mix)  # from the earliest token to the latest

    def forward(self, tokens: Tensor, before: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The embeddings, and the last few unmixed ones to pass as `before` next time."""
        x, time = self.table(tokens), tokens.shape[1]
        if before is None:
            x = F.pad(x, (0, 0, SHIFT - 1, self.ahead))
        else:
            if len(before) != len(x):
                before = before.repeat_interleave(len(x) // len(before), dim=0)
            x = torch.cat([before, x], dim=1)
        first, *rest = self.mix.unbind()
        mixed = x[:, :time] * first
        for offset, weight in enumerate(rest, 1):
            mixed = torch.addcmul(mixed, x.narrow(1, offset, time), weight)
        return mixed, x[:, time:].clone()


class FeedForward(Block):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.up, self.down = linear(width, hidden), linear(hidden, width, 0.5)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(self.up(norm(x)).relu_())


class SelfAttention(Block):
    def __init__(self, width: int, heads: int, window: int | None = None) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.query, self.key, self.value = (linear(width, width) for _ in range(3))
        self.out = linear(width, width, 0.5)
        self.sharpness = nn.Parameter(torch.zeros(heads))

    def entries(self, normed: Tensor, turn: Tensor) -> Cache:
        k = rotate(norm(split_heads(self.key(normed), self.heads)), turn)
        v = rotate(split_heads(self.value(normed), self.heads), turn)
        return k.transpose(1, 2), v.transpose(1, 2)

    def forward(
        self, x: Tensor, turn: Tensor, past: Cache | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, Cache]:
        """Causal, unless a bias says who sees whom."""
        normed = norm(x)
        k, v = self.entries(normed, turn)
        if past is not None and len(past[0]) == len(x):
            k, v = torch.cat([past[0], k], dim=2), torch.cat([past[1], v], dim=2)
        q = norm(split_heads(self.query(normed), self.heads)) * self.sharpness.exp()[:, None]
        q = rotate(q, turn).transpose(1, 2)
        if past is not None and len(past[0]) != len(x):
            y = attend_to_shared(q, k, v, past)
        elif self.window is None:
            y = attend(q, k, v, bias, causal=bias is None)
        else:
            y = attend_near(q, k, v, self.window)
            k, v = k[:, :, 1 - self.window :], v[:, :, 1 - self.window :]
        return x + self.out(rotate(y.transpose(1, 2), turn, back=True).flatten(2)), (k, v)

"""Carry one layer from call to call, in the way that a few small inputs show to be right."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils._python_dispatch import _disable_current_modes

from cogito.students.contract import Notebook
from cogito.students.mixers.conventions import call_layer, state_keyword
from cogito.students.mixers.state import LAYOUT, StateCodec

CHUNKS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
TOLERANCE = 2e-3  # of the largest output
PENDING = "pending"


@contextmanager
def _unobserved(layer: nn.Module, device: torch.device) -> Iterator[None]:
    """In float32 and scoring mode, with no gradient, and with no cost counted."""
    modes = {module: module.training for module in layer.modules()}
    with _disable_current_modes(), torch.no_grad(), torch.autocast(device.type, enabled=False):
        layer.eval()
        try:
            yield
        finally:
            for module, training in modes.items():
                module.training = training


class Carrier:
    """Inputs are padded to a multiple of `padded`, and the state moves by multiples of `chunk`.

    Inputs past the last whole chunk wait in the notebook. For a layer with no state, all do.
    """

    def __init__(self, layer: nn.Module, depth: int, width: int, device: torch.device) -> None:
        self.call = partial(call_layer, layer, state_keyword(layer), depth)
        self.codec, self.chunk, self.carries_wrongly = StateCodec(), 0, False
        random = torch.Generator().manual_seed(0)
        with _unobserved(layer, device):
            x = torch.randn(3, 4 * CHUNKS[-1] + 18, width, generator=random).to(device)
            self.padded = self._padding(x)
            if self.call(x[:2, : 3 * self.padded])[1] is not None:
                chunks = (n for n in CHUNKS if n >= self.padded and self._carries(x, n))
                self.chunk = next(chunks, 0)
                self.carries_wrongly = not self.chunk

    def _padding(self, x: Tensor) -> int:
        errors = []
        for size in CHUNKS:
            try:
                self.call(x[:2, : 3 * size])
                return size
            except (AssertionError, RuntimeError, ValueError) as error:
                errors.append(error)
        raise errors[0]

    def _carries(self, x: Tensor, chunk: int) -> bool:
        """Do uneven parts give what the whole does? Short ones try each place in a chunk."""
        self.chunk, notebook, outputs = chunk, dict[str, Tensor](), []
        parts = [chunk + 5, 1, 1, 2 * chunk + 1, 1, chunk + 9]
        x = x[:, : sum(parts)]
        try:
            for time in (chunk, 3 * chunk):
                self.codec.learn(*(self.call(x[:rows, :time])[1] for rows in (2, 3)))
            for part in x[:2].split(parts, dim=1):
                y, notebook = self.advance(notebook, part)
                outputs.append(y)
        except (AssertionError, RuntimeError, ValueError, IndexError):
            return False
        whole = self.whole(x[:2])
        scale = TOLERANCE * float(whole.nan_to_num(0, 0, 0).abs().max())
        return torch.cat(outputs, dim=1).allclose(whole, rtol=0, atol=scale, equal_nan=True)

    def whole(self, x: Tensor, state: object = None) -> Tensor:
        time, size = x.shape[1], self.padded if state is None else self.chunk
        padded = F.pad(x, (0, 0, 0, -time % size)) if time % size else x
        return self.call(padded, state)[0][:, :time]

    def advance(self, notebook: Notebook, x: Tensor) -> tuple[Tensor, Notebook]:
        new, outputs = x.shape[1], list[Tensor]()
        x = torch.cat([notebook[PENDING].to(x.dtype), x], dim=1) if PENDING in notebook else x
        kept = {name: entry for name, entry in notebook.items() if name != PENDING}
        done = x.shape[1] - x.shape[1] % self.chunk if self.chunk else 0

        def state() -> object:
            return self.codec.unpack(kept) if LAYOUT in kept else None

        # The last chunk goes alone, since a state may hold something for each chunk of its call.
        last = done - self.chunk if self.chunk > 1 else 0
        for start, stop in pairwise(sorted({0, max(last, 0), done})):
            y, after = self.call(x[:, start:stop], state())
            outputs, kept = [*outputs, y], self.codec.pack(after, len(x))
        if done < x.shape[1]:
            outputs.append(self.whole(x[:, done:], state()))
            kept = kept | {PENDING: x[:, done:]}
        return torch.cat(outputs, dim=1)[:, -new:], kept

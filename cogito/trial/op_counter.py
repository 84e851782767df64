"""Count the operations and the memory of whatever torch code runs inside a `with` block."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from cogito.students.contract import Notebook

aten = torch.ops.aten
# These touch only as many elements as they return, however large their input is.
PICKS = {aten.gather, aten.index, aten.index_select, aten.embedding, aten.take}
# These touch nothing, or only use a tensor for its type and shape.
FREE = {aten._unsafe_view, aten.empty, aten.new_empty, aten.empty_like, aten.empty_strided}
MAKERS = {aten.new_zeros, aten.new_ones, aten.new_full}

Formula = Callable[[Any, Any, Any], int]  # of an operation's arguments, keywords and result


def tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


class Observer(TorchDispatchMode):
    """Sees each operation that torch runs inside a `with` block."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        self.observe(func, args, kwargs or {}, result)
        return result

    def observe(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        raise NotImplementedError


def _largest(*values: Any) -> int:
    most = 0
    for value in values:
        if isinstance(value, Tensor):
            most = max(most, value.numel())
        elif isinstance(value, list | tuple):
            most = max(most, _largest(*value))
    return most


def _attention(func: Any, args: Any, kwargs: Any, result: Any) -> int:
    backward = "backward" in func.__name__  # which takes a gradient first, and twice the work
    q, k, v = args[backward:][:3]
    pairs = q.shape[:-1].numel() * k.shape[-2]
    names = (argument.name for argument in func._schema.arguments)
    if (dict(zip(names, args, strict=False)) | kwargs).get("is_causal"):
        pairs //= 2
    return 2 * (1 + backward) * pairs * (k.shape[-1] + v.shape[-1])


def _cast(args: Any, kwargs: Any, result: Tensor) -> int:
    """Between floating types it is free, so that mixed precision adds nothing."""
    return 0 if args[0].is_floating_point() and result.is_floating_point() else result.numel()


@cache
def _formula(func: Any) -> Formula | None:
    op = func.overloadpacket
    if "scaled_dot_product" in op.__name__:
        return partial(_attention, func)
    if op in (aten.mm, aten.bmm):  # the commonest, which torch's own formula is slow to count
        return lambda args, kwargs, result: 2 * result.numel() * args[0].shape[-1]
    if op in flop_registry:
        return lambda args, kwargs, result: flop_registry[op](*args, **kwargs, out_val=result)
    if func.is_view or op in FREE:
        return None
    if op in PICKS | MAKERS:
        return lambda args, kwargs, result: _largest(result)
    if op is aten._to_copy:
        return _cast
    return lambda args, kwargs, result: _largest(result, *args, *kwargs.values())


class OpCounter(Observer):
    """Products count their multiplications and additions. All else counts the elements touched,
    so that a search by comparison is not free."""

    operations = 0

    def observe(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        if formula := _formula(func):
            self.operations += formula(args, kwargs, result)


class MemoryMeter(OpCounter):
    """Also follows the memory of the tensors that are made."""

    def __init__(self) -> None:
        super().__init__()
        self.peak_bytes = self._bytes = 0
        self._alive: set[int] = set()

    def observe(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        super().observe(func, args, kwargs, result)
        given = {x.untyped_storage().data_ptr() for x in tensors((args, kwargs))}
        for storage in (x.untyped_storage() for x in tensors(result)):
            if (address := storage.data_ptr()) not in given and address not in self._alive:
                self._alive.add(address)
                self._bytes += storage.nbytes()
                weakref.finalize(storage, self._free, address, storage.nbytes())
        self.peak_bytes = max(self.peak_bytes, self._bytes)

    def _free(self, address: int, size: int) -> None:
        self._alive.discard(address)
        self._bytes -= size


class Touches(Observer):
    """How many elements of each of these tensors are used. One that is used twice counts twice."""

    def __init__(self, watched: dict[str, Tensor]) -> None:
        super().__init__()
        self._names = {x.untyped_storage().data_ptr(): name for name, x in watched.items()}
        self.elements = dict.fromkeys(watched, 0)

    def observe(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        if func.is_view or func.overloadpacket in FREE | MAKERS:
            return
        for x in tensors((args, kwargs)):
            if name := self._names.get(x.untyped_storage().data_ptr()):
                self.elements[name] += (result if func.overloadpacket in PICKS else x).numel()


# A run of this many tokens does not turn up in a notebook by chance.
RUN = 32


@dataclass
class Usage:
    """For one book and one question, in the dearest batch. Without `counting` it notes nothing."""

    counting: bool = True
    bytes_only: bool = False
    # Entries that are bf16 only because of mixed precision, and so count as float32. That halves
    # some notebooks and not others, so a verdict would depend on the machine.
    narrowed: frozenset[str] = frozenset()
    notebook_bytes: float = 0
    operations: float = 0
    holds_book: bool = False
    books: int = 1  # in the batch with the most operations
    _books: int = field(default=1, repr=False)

    def wrote(self, notebook: Notebook, books: Tensor) -> Notebook:
        """The notebook, with no entry left as a view of more than was counted."""
        if not self.counting:
            return notebook
        self._books = len(books)
        size = sum(
            x.nbytes * (2 if name in self.narrowed and x.dtype is torch.bfloat16 else 1)
            for name, x in notebook.items()
        )
        self.notebook_bytes = max(self.notebook_bytes, size / len(books))
        if self.bytes_only:
            return notebook
        first = {name: entry[:1] for name, entry in notebook.items()}
        self.holds_book = self.holds_book or holds_book(first, books[0])
        return {
            name: entry.clone() if entry.untyped_storage().nbytes() > entry.nbytes else entry
            for name, entry in notebook.items()
        }

    @contextmanager
    def reading(self, questions: int) -> Iterator[None]:
        """Around the calls that answer this many questions once."""
        if self.bytes_only or not self.counting:
            yield
            return
        with OpCounter() as counter:
            yield
        if counter.operations / questions > self.operations:
            self.operations, self.books = counter.operations / questions, self._books


def holds_book(notebook: Notebook, book: Tensor) -> bool:
    """Is the book there verbatim: as runs of its tokens, or as one fixed code for each token?"""
    length = len(book)
    if length < 4 * RUN:
        return False
    runs = [_bytes(book[start : start + RUN]) for start in range(0, length - RUN, length // 4)]
    for entry in notebook.values():
        stored = _bytes(entry.real)
        if all(run in stored for run in runs):
            return True
        for axis in range(entry.ndim):
            if entry.shape[axis] == length:
                codes = entry.movedim(axis, 0)[: 4 * RUN].reshape(4 * RUN, -1)
                tokens = book[: 4 * RUN]
                alike = codes.real.float().unique(dim=0, return_inverse=True)[1]
                if torch.equal(alike[:, None] == alike, tokens[:, None] == tokens):
                    return True
    return False


def _bytes(x: Tensor) -> bytes:
    return x.to(torch.uint8).cpu().numpy().tobytes()

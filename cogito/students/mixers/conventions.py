"""Build and call a layer as its author meant: zoology's, flash-linear-attention's or their own."""

import dataclasses
import inspect
import typing
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cogito.specs.base import InputError, unknown

WIDTHS = ("d_model", "hidden_size", "dim", "embed_dim", "embedding_dim", "n_embd", "width")
DEPTH = "layer_idx"
STATES = ("state", "past_state", "initial_state", "cache")
FLA_CACHE = "past_key_values"


def _config_of(cls: Any) -> Any:
    """The dataclass that is a layer's only argument, if it has one."""
    if isinstance(cls, type) and list(inspect.signature(cls).parameters) == ["config"]:
        config = typing.get_type_hints(vars(cls).get("__init__", cls)).get("config")
        return config if dataclasses.is_dataclass(config) else None
    return None


class Signature(NamedTuple):
    """Of a class, and of any bases to which it passes its other keywords."""

    names: list[str]
    any_other: bool
    width: str | None


def _signature(cls: Any) -> Signature:
    names, width = list[str](), None
    bases = [x for x in getattr(cls, "__mro__", ()) if "__init__" in vars(x)]
    for base in [x for x in bases if x not in (nn.Module, object)] or [cls]:
        parameters = inspect.signature(base).parameters.values()
        names += [x.name for x in parameters if x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)]
        width = width or next((name for name in WIDTHS if name in names), None)
        if not any(x.kind is x.VAR_KEYWORD for x in parameters):
            return Signature(names, False, width)
    return Signature(names, True, width or WIDTHS[0])


def share_options(classes: Sequence[Any], options: dict[str, Any]) -> list[dict[str, Any]]:
    """Each goes to every class that takes it. Those under a class's name go to it alone."""
    named = {getattr(cls, "__name__", "") for cls in classes if len(classes) > 1}
    common, shares = {k: v for k, v in options.items() if k not in named}, []
    known = [_signature(_config_of(cls) or cls) for cls in classes]
    for cls, takes in zip(classes, known, strict=True):
        own = options.get(cls.__name__, {}) if named else {}
        _refuse_unknown(own, [takes])
        shares.append(
            {k: v for k, v in common.items() if k in takes.names or takes.any_other} | own
        )
    _refuse_unknown(common, known)
    return shares


def _refuse_unknown(keys: Iterable[str], known: list[Signature]) -> None:
    fixed = {DEPTH, *(takes.width for takes in known)}
    names = [name for takes in known for name in takes.names if name not in fixed]
    for key in keys:
        if key in fixed:
            raise InputError(f"options: {key} is set by the exam, to fit the size. Remove it.")
        if key not in names and not any(takes.any_other for takes in known):
            raise InputError(f"options: {unknown('key', key, names)}")


def build_layer(cls: Any, width: int, depth: int, options: dict[str, Any]) -> nn.Module:
    takes = _signature((config := _config_of(cls)) or cls)
    if not takes.width:
        raise InputError(
            f"{cls.__name__} has no argument for its width. Name one {' or '.join(WIDTHS[:3])}."
        )
    deep = DEPTH in takes.names or (takes.any_other and takes.width == WIDTHS[0])
    given = {takes.width: width} | ({DEPTH: depth} if deep else {})
    return cls(config(**given, **options)) if config else cls(**given, **options)


class FlaCache:
    """One layer's part of flash-linear-attention's cache, which the layer changes in place."""

    def __init__(self, depth: int, state: dict[str, Any] | None) -> None:
        self.depth, self.state = depth, dict(state or {})

    def __len__(self) -> int:
        return (self.depth + 1) * bool(self.state)

    def __getitem__(self, depth: int) -> dict[str, Any]:
        return self.state

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self.state.get("seen", 0)

    def update(
        self, layer_idx: int = 0, offset: int = 1, cache_kwargs: Any = None, **given: Any
    ) -> dict[str, Any]:
        given = {name: entry for name, entry in given.items() if entry is not None}
        if new := given.get("attn_state"):
            old = self.state.get("attn_state")
            joined = [torch.cat(pair, dim=1) for pair in zip(old, new, strict=True)] if old else new
            window = (cache_kwargs or {}).get("window_size") or 0
            given["attn_state"] = tuple(x[:, -window:] for x in joined)
        blank = dict.fromkeys(("recurrent_state", "attn_state", "conv_state", "ffn_state"))
        self.state = blank | self.state | given | {"seen": self.get_seq_length() + offset}
        return self.state


def state_keyword(layer: nn.Module) -> str | None:
    names = inspect.signature(layer.forward).parameters
    return next((name for name in (*STATES, FLA_CACHE) if name in names), None)


def call_layer(
    layer: nn.Module, keyword: str | None, depth: int, x: Tensor, state: Any = None
) -> tuple[Tensor, Any]:
    """Its output, and its state or None."""
    if keyword == FLA_CACHE:
        output = layer(x, past_key_values=(cache := FlaCache(depth, state)), use_cache=True)
        state = cache.state or None
    else:
        output = layer(x) if keyword is None or state is None else layer(x, **{keyword: state})
        state = output[1] if keyword and isinstance(output, tuple) and len(output) > 1 else None
    y = output[0] if isinstance(output, tuple) and output else output
    if not isinstance(y, Tensor) or y.shape != x.shape:
        got = tuple(y.shape) if isinstance(y, Tensor) else type(y).__name__
        raise TypeError(
            f"{type(layer).__name__} gave {got} for an input of {tuple(x.shape)}. It must return a "
            "tensor of the input's shape, alone or as (y, state)"
        )
    return y, state

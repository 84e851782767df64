"""A layer's state of any nesting, as tensors with the batch first and a line of JSON, and back."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from cogito.specs.base import InputError
from cogito.students.contract import Notebook

LAYOUT = "layout"


class StateCodec:
    """It learns the classes, and where each tensor's batch axis is, from examples of the state."""

    def __init__(self) -> None:
        self.classes: dict[str, Any] = {}
        self.axes: dict[str, int | None] = {}  # by path. None for a tensor that all rows share.

    def learn(self, first: Any, second: Any) -> None:
        """From the states of two batches that differ only in their number of rows."""
        a, b = dict[str, Tensor](), dict[str, Tensor]()
        self._skeleton(first, "", a)
        self._skeleton(second, "", b)
        for path in a.keys() & b.keys():
            sizes = enumerate(zip(a[path].shape, b[path].shape, strict=True))
            self.axes[path] = next((axis for axis, (m, n) in sizes if m != n), None)

    def _skeleton(self, node: Any, path: str, tensors: dict[str, Tensor]) -> Any:
        """A tensor becomes [], a container [class, keys, children], and the rest stay."""
        if isinstance(node, Tensor):
            tensors[path] = node
            return []
        if node is None or isinstance(node, int | float | str):
            return node
        if dataclasses.is_dataclass(node):
            items = {x.name: getattr(node, x.name) for x in dataclasses.fields(node) if x.init}
        elif isinstance(node, Mapping):
            items = dict(node.items())
        elif isinstance(node, list | tuple):
            items = {str(n): child for n, child in enumerate(node)}
        else:
            raise InputError(
                f"a layer's state holds a {type(node).__name__}. Use tensors and numbers, within "
                "tuples, lists, dicts or dataclasses."
            )
        self.classes[name := type(node).__name__] = type(node)
        children = [self._skeleton(x, f"{path}.{key}", tensors) for key, x in items.items()]
        return [name, None if isinstance(node, list | tuple) else list(items), children]

    def pack(self, state: Any, rows: int) -> Notebook:
        tensors: dict[str, Tensor] = {}
        layout = json.dumps(self._skeleton(state, "", tensors), separators=(",", ":"))
        entries = {LAYOUT: torch.tensor([*layout.encode()], dtype=torch.uint8).expand(rows, -1)}
        for path, x in tensors.items():
            if (axis := self.axes.get(path, 0 if x.ndim else None)) is None:
                entries[f"state{path}"] = x.expand(rows, *x.shape)
            else:  # whose rows may each have several heads folded into them
                entries[f"state{path}"] = x.movedim(axis, 0).unflatten(0, (rows, -1))
        return entries

    def unpack(self, entries: Notebook) -> Any:
        """With copies of the tensors, since a layer may change its state in place."""

        def built(node: Any, path: str) -> Any:
            if not isinstance(node, list):
                return node
            if not node:
                x = entries[f"state{path}"]
                axis = self.axes.get(path, 0 if x.ndim > 1 else None)
                return (x[0] if axis is None else x.flatten(0, 1).movedim(0, axis)).clone()
            name, keys, children = node
            cls = self.classes.get(name) or {"list": list, "tuple": tuple}.get(name, dict)
            pairs = zip(keys or range(len(children)), children, strict=True)
            items: dict[Any, Any] = {key: built(child, f"{path}.{key}") for key, child in pairs}
            if keys is None:
                return cls(*items.values()) if hasattr(cls, "_fields") else cls(items.values())
            return cls(**items) if dataclasses.is_dataclass(cls) else cls(items)

        return built(json.loads(bytes(entries[LAYOUT][0].tolist())), "")

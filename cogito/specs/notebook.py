"""The options from which notebook designs are composed: encoder, writer, address and read."""

from typing import Annotated, Any, Literal

from pydantic import Field

from cogito.specs.base import Composed, Spec

Count = Annotated[int, Field(ge=1, le=4096)]
Heads = Literal[1, 2, 4, 8, 16]
Layers = Annotated[int, Field(ge=1, le=32)]

# Each embedding mixes in the two tokens before it, which counts towards any reach.
SHIFT = 3


class TwoWayEncoder(Spec):
    kind: Literal["two-way"] = "two-way"
    layers: Layers = 2


class CausalEncoder(Spec):
    kind: Literal["causal"] = "causal"
    layers: Layers = 1
    reach: int = Field(default=16, ge=SHIFT + 1, le=4096)


class NoEncoder(Spec):
    kind: Literal["none"] = "none"


class TokensWriter(Spec):
    kind: Literal["tokens"] = "tokens"


class AverageWriter(Spec):
    kind: Literal["average"] = "average"
    tokens_per_note: Count = 16
    reconstruction: float = Field(default=0, ge=0)
    anchor: int = Field(default=0, ge=0, le=16)


class NotesWriter(Spec):
    kind: Literal["notes"] = "notes"
    tokens_per_note: Count = 8
    heads: Heads = 8


class CellsWriter(Spec):
    kind: Literal["cells"] = "cells"
    tokens_per_note: Count = 8
    heads: Heads = 8


class BixtWriter(Spec):
    kind: Literal["bixt"] = "bixt"
    tokens_per_note: Count = 8
    heads: Heads = 8
    rounds: int = Field(default=3, ge=2, le=16)


class DenseRead(Spec):
    kind: Literal["dense"] = "dense"


class TopKRead(Spec):
    kind: Literal["top-k"] = "top-k"
    slots: Count = 32


class TwoLevelRead(Spec):
    kind: Literal["two-level"] = "two-level"
    pages: Count = 8


class LoopedRead(Spec):
    kind: Literal["looped"] = "looped"
    rounds: int = Field(default=4, ge=2, le=32)
    reread: bool = True  # if not, only the first round reads the notebook
    waypoints: float = Field(default=0, ge=0)  # the weight of a loss on where each round has got to


Encoder = TwoWayEncoder | CausalEncoder | NoEncoder
Writer = TokensWriter | AverageWriter | NotesWriter | CellsWriter | BixtWriter
Read = DenseRead | TopKRead | TwoLevelRead | LoopedRead


class NotebookOptions(Composed):
    encoder: Encoder = Field(default=TwoWayEncoder(), discriminator="kind")
    writer: Writer = Field(default=CellsWriter(), discriminator="kind")
    address: Literal["content", "position"] = "content"
    read: Read = Field(default=DenseRead(), discriminator="kind")
    window_scale: int = Field(default=1, ge=1, le=8)


class GuidedOptions(Spec):
    waypoints: float = Field(default=1, gt=0)


SEARCH: dict[str, list[Any]] = {
    "encoder.kind": ["two-way", "causal"],
    "encoder.layers": [1, 2, 3],
    "encoder.reach": [16, 32, 64, 128],
    "writer.kind": ["average", "notes", "cells", "bixt"],
    "writer.tokens_per_note": [4, 8, 16, 32, 64],
    "writer.heads": [2, 4, 8, 16],
    "address": ["content", "position"],
    "read.kind": ["dense", "top-k", "two-level", "looped"],
    "read.slots": [8, 32, 64],
    "window_scale": [1, 2],
}

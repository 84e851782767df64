"""The options from which notebook designs are composed: encoder, writer, address and read."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Final, Literal

from pydantic import Field, model_validator

from cogito.specs.base import Composed, KeyFault, Spec, omitted

Count = Annotated[int, Field(ge=1, le=4096)]
Heads = Literal[1, 2, 4, 8, 16]
Layers = Annotated[int, Field(ge=1, le=32)]

# Each embedding mixes in the two tokens before it, which counts towards any reach.
SHIFT = 3
OWN: Final = "file.py:Class"


class TwoWayEncoder(Spec):
    kind: Literal["two-way"] = "two-way"
    layers: Layers = 2


class CausalEncoder(Spec):
    kind: Literal["causal"] = "causal"
    layers: Layers = 1
    reach: int = Field(default=16, ge=SHIFT + 1, le=4096)


class NoEncoder(Spec):
    kind: Literal["none"] = "none"


class Part(Spec):
    """The options of one kind of writer or read. Declaring a subclass registers the kind."""

    code: ClassVar[str] = ""  # the class that takes these options as keywords
    kind: str


class WriterOptions(Part):
    pass


class ReadOptions(Part):
    pass


class TokensWriter(WriterOptions):
    code = "cogito.students.notebook.writers:TokensWriter"
    kind: Literal["tokens"] = "tokens"


class AverageWriter(WriterOptions):
    code = "cogito.students.notebook.writers:AverageWriter"
    kind: Literal["average"] = "average"
    tokens_per_note: Count = 16
    reconstruction: float = Field(default=0, ge=0)
    anchor: int = Field(default=0, ge=0, le=16)


class NotesWriter(WriterOptions):
    code = "cogito.students.notebook.writers:NotesWriter"
    kind: Literal["notes"] = "notes"
    tokens_per_note: Count = 8
    heads: Heads = 8


class CellsWriter(WriterOptions):
    code = "cogito.students.notebook.writers:CellsWriter"
    kind: Literal["cells"] = "cells"
    tokens_per_note: Count = 8
    heads: Heads = 8


class BixtWriter(WriterOptions):
    code = "cogito.students.notebook.bixt:BixtWriter"
    kind: Literal["bixt"] = "bixt"
    tokens_per_note: Count = 8
    heads: Heads = 8
    rounds: int = Field(default=3, ge=2, le=16)


class DenseRead(ReadOptions):
    code = "cogito.students.notebook.reads:NotebookRead"
    kind: Literal["dense"] = "dense"


class TopKRead(ReadOptions):
    code = "cogito.students.notebook.reads:TopK"
    kind: Literal["top-k"] = "top-k"
    slots: Count = 32


class TwoLevelRead(ReadOptions):
    code = "cogito.students.notebook.reads:TwoLevel"
    kind: Literal["two-level"] = "two-level"
    pages: Count = 8


class ClusteredRead(ReadOptions):
    code = "cogito.students.notebook.clusters:Clustered"
    kind: Literal["clustered"] = "clustered"
    # Each is multiplied by the square root of the number of notes.
    clusters: int = Field(default=2, ge=1, le=16)
    opened: Count = 4  # notes that a query reads


class LoopedRead(ReadOptions):
    code = "cogito.students.notebook.reads:Looped"
    kind: Literal["looped"] = "looped"
    rounds: int = Field(default=4, ge=2, le=32)
    reread: bool = True  # if not, only the first round reads the notebook
    waypoints: float = Field(default=0, ge=0)  # the weight of a loss on where each round has got to
    # With `answer`, that loss has no label but the answer, at the round that should reach it.
    labels: Literal["path", "answer"] = omitted("path")


class OwnPart(WriterOptions, ReadOptions, extra="allow"):
    """A user's class, whose snapshot is among the design's `parts`."""

    kind: Literal["file.py:Class"] = OWN


Encoder = TwoWayEncoder | CausalEncoder | NoEncoder
if TYPE_CHECKING:
    Writer = Part
    Read = Part
else:
    Writer, Read = (reduce(or_, base.__subclasses__()) for base in (WriterOptions, ReadOptions))


class NotebookOptions(Composed):
    encoder: Encoder = Field(default=TwoWayEncoder(), discriminator="kind")
    writer: Writer = Field(default=CellsWriter(), discriminator="kind")
    address: Literal["content", "position", "context"] = "content"
    read: Read = Field(default=DenseRead(), discriminator="kind")
    window_scale: int = Field(default=1, ge=1, le=8)
    encoder_scale: Annotated[float, Field(gt=0, le=4)] = omitted(1)  # of the size's encoder width
    lead_layers: Annotated[int, Field(ge=0, le=32)] = omitted(0)  # of the reader, before any read
    # Each note is cut to this many numbers, which every head reads as both key and value.
    latent: Annotated[int, Field(ge=2, le=1024)] | None = omitted(None)
    # With this, those are the note's key, and it has a value of this many more.
    latent_value: Annotated[int, Field(ge=2, le=1024)] | None = omitted(None)
    bits: Literal[1, 2, 4, 8] | None = omitted(None)  # in which each of those numbers is kept

    @model_validator(mode="after")
    def _composes(self) -> "NotebookOptions":
        if self.latent and self.address == "position":
            raise KeyFault(("latent",), "a latent note has no key to turn. Use `address: content`.")
        for key in ("latent_value", "bits"):
            if getattr(self, key) and not self.latent:
                raise KeyFault((key,), "it is only for a latent note. Set `latent` too.")
        for key in ("latent", "latent_value"):
            if self.bits and (getattr(self, key) or 0) * self.bits % 8:
                problem = f"it must fill whole bytes. Make it a multiple of {8 // self.bits}."
                raise KeyFault((key,), problem)
        if self.lead_layers and self.read.kind == "looped":
            raise KeyFault(("lead_layers",), "every layer of a looped reader reads. Remove it.")
        if self.address == "context" and not (self.latent and self.writer.kind == "tokens"):
            problem = "`context` files one latent note for each token. Set `latent`, and make the "
            raise KeyFault(("address",), f"{problem}writer `tokens`.")
        return self


class GuidedOptions(Spec):
    waypoints: float = Field(default=1, gt=0)


SEARCH: dict[str, list[Any]] = {
    "encoder.kind": ["two-way", "causal"],
    "encoder.layers": [1, 2, 3],
    "encoder.reach": [16, 32, 64, 128],
    "writer.kind": ["tokens", "average", "notes", "cells", "bixt"],
    "writer.tokens_per_note": [4, 8, 16, 32, 64],
    "writer.heads": [2, 4, 8, 16],
    "address": ["content", "position", "context"],
    "read.kind": ["dense", "top-k", "two-level", "clustered", "looped"],
    "read.slots": [8, 32, 64],
    "window_scale": [1, 2],
    "latent": [None, 8, 14, 24],
    "latent_value": [None, 4, 8],
    "bits": [None, 2, 4, 8],
}

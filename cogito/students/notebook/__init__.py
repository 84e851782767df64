"""The student of every notebook design: an encoder, a writer, an address and a read."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any

from torch import Tensor, nn

from cogito.specs.base import InputError
from cogito.specs.notebook import NotebookOptions, Part
from cogito.specs.size import Shape
from cogito.students.contract import Losses, Notebook, Student
from cogito.students.decoder import Decoder
from cogito.students.encoder import Encoder
from cogito.students.layers import linear, norm, rotate, rotation, split_heads
from cogito.students.notebook.context import ContextAddress
from cogito.students.notebook.quantise import Quantiser
from cogito.students.notebook.reads import NotebookRead, Visit
from cogito.students.notebook.writers import TokensWriter, Writer
from cogito.students.windows import Windows, blocks

# Tokens encoded at once. Apart from the notebook, this bounds the memory of writing.
CPU_CHUNK, GPU_CHUNK = 2**12, 2**15
# The slowest turn of a position address takes about this many tokens a radian.
ADDRESS_SCALE = 10_000.0
ALIGNED = 16  # as a size's encoder width is


def _part(spec: Part, own: Any, base: type) -> tuple[Any, dict[str, Any]]:
    """The class of a writer or a read, and its options."""
    if not (own or spec.code):
        raise InputError(f"kind: put your own file and class in place of {spec.kind}.")
    if not (isinstance(cls := own or resolve_name(spec.code), type) and issubclass(cls, base)):
        raise InputError(f"{cls.__name__} must be a subclass of cogito.{base.__name__}.")
    return cls, spec.model_dump(exclude={"kind"})


def _join(windows: Windows, which: range, x: Tensor) -> Tensor:
    return windows.join(x.unflatten(0, (-1, len(which))), which)


class NotebookStudent(Student):
    """`parts` has the user's own classes, by the option that names each."""

    static = shares_notebook = True

    def __init__(self, shape: Shape, parts: Mapping[str, Any] = {}, **given: Any) -> None:
        super().__init__()
        spec = NotebookOptions(**given)
        writer, writing = _part(spec.writer, parts.get("writer"), Writer)
        read, reading = _part(spec.read, parts.get("read"), NotebookRead)
        width = ALIGNED * max(1, round(shape.encoder_width * spec.encoder_scale / ALIGNED))
        shape, self.lead = shape.evolve(encoder_width=width), spec.lead_layers
        self.shape, self.window = shape, shape.window * spec.window_scale
        self.static = self.static and not parts
        self.encoder = Encoder(shape, spec.encoder)
        self.writer: Writer = writer(shape, self.window, **writing)
        self.key = linear(self.writer.width, spec.latent or shape.width)
        value = spec.latent_value if spec.latent else shape.width
        self.value = linear(self.writer.width, value) if value else None
        self.latent = spec.latent
        self.label = linear(shape.width, shape.width, 0.5) if spec.address == "position" else None
        layers, rounds = read.depth(shape, reading)
        self.reader = Decoder(shape, self.lead + layers, rounds=rounds)
        self.recall: NotebookRead = read(shape, layers, self.writer.width, **reading)
        for layer in self.recall.layers if spec.latent else ():
            layer.narrow(spec.latent, value or spec.latent)
        self.quantiser = Quantiser(spec.bits) if spec.bits else None
        self.context = None
        if spec.address == "context" and spec.latent:
            self.context = ContextAddress(shape.vocabulary, spec.latent)
        self.shares_notebook = not (parts or self.recall.has_losses)
        self.stretch = None if self.recall.whole_windows else self.writer.stretch
        self.notes_are_states = writer is TokensWriter and read.summarise is NotebookRead.summarise
        self.reconstruction = self.writer.reconstruction_loss(shape)
        if spec.latent and self.reconstruction:
            raise InputError("a latent note has no value to reconstruct from. Remove one option.")

    def write(self, book: Tensor) -> Notebook:
        rows, length = book.shape
        if not length:
            raise InputError("its notebook is written from the book, so it would not be examined.")
        windows = Windows.over(length, self.window, self.stretch)
        every = range(len(windows.starts))
        group = max(1, (CPU_CHUNK if book.is_cpu else GPU_CHUNK) // (rows * windows.size))
        notebook: Notebook = {}
        filled = Counter[str]()
        for first in every[::group]:
            which = every[first : first + group]
            tokens, join = windows.cut(book, which).flatten(0, 1), partial(_join, windows, which)
            if self.notes_are_states:
                # Tokens that two windows share need the last feed-forward layer only once.
                notes, each, summaries = self.encoder(tokens, join), windows.size, {}
            else:
                notes = self.writer(self.encoder(tokens), tokens)
                each, summaries = (
                    notes.shape[1],
                    self.recall.summarise(notes.unflatten(0, (rows, -1))),
                )
                notes = join(notes)
            address = join(self.context.of_notes(tokens)) if self.context else None
            places = windows.places(which, each, book.device) if self.label else None
            entries = self._entries(notes, address, places, length) | summaries
            if not notebook:
                total = sum(windows.fresh(index, each) for index in every)
                for name, x in entries.items():
                    count = len(every) if name in summaries else total
                    device = x.device if name in summaries else self.recall.home(total, x.device)
                    notebook[name] = x.new_empty(*x.shape[:2], count, x.shape[3], device=device)
            for name, entry in entries.items():
                notebook[name][:, :, filled[name] : filled[name] + entry.shape[2]] = entry
                filled[name] += entry.shape[2]
        return self.recall.finish(notebook, self.quantiser)

    def _entries(
        self, notes: Tensor, address: Tensor | None, places: Tensor | None, length: int
    ) -> Notebook:
        heads, width = self.shape.heads, self.shape.width
        notes = norm(notes)
        if self.latent or self.value is None:
            parts = {"keys": self.key(notes)}
            if self.context and address is not None:
                parts["keys"] = self.context.keys(address, parts["keys"])
            parts |= {"values": self.value(notes)} if self.value else {}
            keep = self.quantiser or nn.Identity()
            return {name: keep(norm(part)[:, None]) for name, part in parts.items()}
        keys, values = self.key(notes), self.value(notes)
        if self.label is None or places is None:
            keys = norm(split_heads(keys, heads))
        else:
            # A label says where in the book a note was written, and a turn how far back that is.
            turns = rotation(places, 2 * width, ADDRESS_SCALE)[:, 0, : width // 2]
            label = self.label(turns.flatten(1))
            keys, values = norm(split_heads(keys + label, heads)), values + label
            keys = rotate(keys, rotation(places - length, width // heads, ADDRESS_SCALE))
        entries = {"keys": keys.to(values.dtype), "values": split_heads(values, heads)}
        return {name: entry.transpose(1, 2) for name, entry in entries.items()}

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        return self._run(tokens, Visit(notebook, self.quantiser))

    def _run(self, tokens: Tensor, visit: Visit) -> tuple[Tensor, Notebook]:
        def recall(layer: int, x: Tensor, positions: Tensor) -> Tensor:
            if layer < self.lead:
                return x
            width, by_position = self.reader.head_width, self.label is not None
            turn = rotation(positions, width, ADDRESS_SCALE) if by_position else None
            visit.states.append(self.recall(layer - self.lead, x, turn, visit))
            return visit.states[-1]

        state = dict(visit.notebook)
        if self.context:
            address, state["context"] = self.context(tokens, state.get("context"))
            visit.address = partial(self.context.queries, address)
        return self.reader(tokens, state, recall)

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> tuple[Tensor, Losses] | None:
        if not self.recall.has_losses:
            return None
        logits = self._run(tokens, visit := Visit(notebook, self.quantiser, teaching=True))[0]
        return logits, self.recall.losses(visit, annotations)

    def observe(self, book: Tensor, notebook: Notebook, tokens: Tensor) -> dict[str, Tensor]:
        if not self.recall.whole_windows:
            return {}
        self._run(tokens, visit := Visit(notebook, self.quantiser))
        return self.recall.observe(visit, Windows.over(book.shape[1], self.window))

    def auxiliary(self, book: Tensor, notebook: Notebook) -> Losses:
        if self.reconstruction is None or not self.writer.stretch:
            return {}
        windows = Windows.over(book.shape[1], self.window, self.stretch)
        tokens = blocks(windows.cut(book).flatten(0, 1), self.writer.stretch)
        stretches = windows.join(tokens.unflatten(0, (len(book), -1)), range(len(windows.starts)))
        return {"reconstruction": self.reconstruction(stretches, notebook["values"])}

"""The student of every notebook design: an encoder, a writer, an address and a read."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn

from cogito.specs import notebook as options
from cogito.specs.base import InputError
from cogito.specs.size import Shape
from cogito.students.average import AverageWriter, Reconstruction
from cogito.students.bixt import BixtWriter
from cogito.students.cells import CellsWriter
from cogito.students.contract import Losses, Notebook, Student
from cogito.students.decoder import Decoder
from cogito.students.encoder import Encoder
from cogito.students.layers import linear, norm, rotate, rotation, split_heads
from cogito.students.notes import NotesWriter
from cogito.students.pages import Index
from cogito.students.reads import Read, Visit
from cogito.students.waypoints import Waypoints
from cogito.students.windows import Windows, blocks
from cogito.students.writer import TokensWriter, Writer

# Tokens encoded at once. Apart from the notebook, this bounds the memory of writing.
CPU_CHUNK, GPU_CHUNK = 2**12, 2**15
# The slowest turn of a position address takes about this many tokens a radian.
ADDRESS_SCALE = 10_000.0
# With more than this, a two-level notebook keeps its fine notes in host memory.
MOST_FINE_NOTES_ON_A_CARD = 2**20


class NotebookStudent(Student):
    static = True

    def __init__(self, shape: Shape, **given: Any) -> None:
        super().__init__()
        spec = options.NotebookOptions(**given)
        self.shape, self.window = shape, shape.window * spec.window_scale
        self.encoder = Encoder(shape, spec.encoder)
        self.writer = _writer(shape, self.window, spec.writer)
        self.key = linear(self.writer.width, shape.width)
        self.value = linear(self.writer.width, shape.width)
        self.label = linear(shape.width, shape.width, 0.5) if spec.address == "position" else None
        self.loop = spec.read if isinstance(spec.read, options.LoopedRead) else None
        layers = max(1, (shape.layers - 2) // (2 if self.loop else 1))
        self.reader = Decoder(shape, layers, rounds=self.loop.rounds if self.loop else 1)
        self.reads = nn.ModuleList(Read(shape, spec.read) for _ in range(layers))
        weight = self.loop.waypoints if self.loop else 0
        self.waypoints = Waypoints(shape, weight) if weight else None
        self.index, self.stretch = None, self.writer.stretch
        if isinstance(spec.read, options.TwoLevelRead):
            # Every window is a page, so each keeps all of its notes.
            self.index, self.stretch = Index(shape, self.writer.width, spec.read), None
        self.reconstruction = None
        if isinstance(spec.writer, options.AverageWriter) and spec.writer.reconstruction:
            self.reconstruction = Reconstruction(shape, spec.writer)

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
            tokens = windows.cut(book, which).flatten(0, 1)
            notes = self.writer(self.encoder(tokens), tokens).unflatten(0, (rows, -1))
            places = windows.places(which, notes.shape[2], book.device)
            entries = self._entries(windows.join(notes, which), places, length)
            if self.index:
                entries["pages"] = self.index.coarse(notes)
            for name, entry in entries.items():
                if name not in notebook:
                    notebook[name] = self._blank(name, entry, windows, notes.shape[2])
                notebook[name][:, :, filled[name] : filled[name] + entry.shape[2]] = entry
                filled[name] += entry.shape[2]
        return notebook

    def _blank(self, name: str, entry: Tensor, windows: Windows, notes: int) -> Tensor:
        pages = len(windows.starts)
        total = pages if name == "pages" else sum(windows.fresh(i, notes) for i in range(pages))
        away = self.index and name != "pages" and total > MOST_FINE_NOTES_ON_A_CARD
        device = "cpu" if away else entry.device
        return entry.new_empty(*entry.shape[:2], total, entry.shape[3], device=device)

    def _entries(self, notes: Tensor, places: Tensor, length: int) -> Notebook:
        heads, width = self.shape.heads, self.shape.width
        notes = norm(notes)
        keys, values = self.key(notes), self.value(notes)
        if self.label is None:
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
        return self._run(notebook, tokens, Visit())

    def _run(self, notebook: Notebook, tokens: Tensor, visit: Visit) -> tuple[Tensor, Notebook]:
        keys, values = notebook["keys"], notebook["values"]

        def recall(layer: int, x: Tensor, positions: Tensor) -> Tensor:
            nonlocal keys, values
            if self.loop and not self.loop.reread and layer >= len(self.reads):
                visit.states.append(x)
                return x
            read, by_position = self.reads[layer % len(self.reads)], self.label is not None
            assert isinstance(read, Read)
            turn = rotation(positions, keys.shape[-1], ADDRESS_SCALE) if by_position else None
            if self.index and not layer:
                keys, values = self.index.choose(x, notebook, visit)
            if self.index and visit.teaching:
                visit.reads.append(self.index.mass(read.ask(x, turn), notebook))
            x = read(x, keys, values, turn)
            visit.states.append(x)
            return x

        return self.reader(tokens, notebook, recall)

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> tuple[Tensor, Losses] | None:
        if not (self.index or self.waypoints):
            return None
        visit, losses = Visit(teaching=True), {}
        logits = self._run(notebook, tokens, visit)[0]
        if self.index:
            losses["index"] = self.index.loss(visit)
        if self.waypoints and "waypoints" in annotations:
            rounds = visit.states[len(self.reads) - 1 :: len(self.reads)]
            losses["waypoints"] = self.waypoints(rounds, annotations["waypoints"])
        return logits, losses

    def observe(self, book: Tensor, notebook: Notebook, tokens: Tensor) -> dict[str, Tensor]:
        if not self.index:
            return {}
        self._run(notebook, tokens, visit := Visit())
        windows = Windows.over(book.shape[1], self.window)
        starts = book.new_tensor(windows.starts)[visit.opened]
        return {"opened": torch.stack([starts, starts + windows.size], dim=-1)}

    def auxiliary(self, book: Tensor, notebook: Notebook) -> dict[str, Tensor]:
        if self.reconstruction is None:
            return {}
        stretch = self.reconstruction.spec.tokens_per_note
        windows = Windows.over(book.shape[1], self.window, self.stretch)
        every = range(len(windows.starts))
        tokens = blocks(windows.cut(book).flatten(0, 1), stretch)
        stretches = windows.join(tokens.unflatten(0, (len(book), -1)), every)
        return {"reconstruction": self.reconstruction(stretches, notebook["values"])}


def _writer(shape: Shape, window: int, spec: options.Writer) -> Writer:
    width = shape.encoder_width
    if isinstance(spec, options.TokensWriter):
        return TokensWriter(width)
    notes, rest = divmod(window, spec.tokens_per_note)
    if rest:
        raise InputError(
            f"writer.tokens_per_note: {spec.tokens_per_note} does not divide this size's "
            f"window of {window} tokens. Use a power of two up to {window}."
        )
    match spec:
        case options.AverageWriter():
            return AverageWriter(shape, spec)
        case options.NotesWriter():
            return NotesWriter(width, window, notes, spec.heads)
        case options.CellsWriter():
            return CellsWriter(width, shape.hidden, window, notes, spec.heads)
        case options.BixtWriter():
            return BixtWriter(width, shape.hidden, window, notes, spec.heads, spec.rounds)

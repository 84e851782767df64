"""The kinds of read. Each owns its layers, what it adds to the notebook, and its losses."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.notebook import DenseRead
from cogito.specs.size import Shape
from cogito.students.contract import Losses, Notebook
from cogito.students.layers import attend, linear, norm
from cogito.students.notebook.quantise import Quantiser
from cogito.students.reads import Address, Read, attend_to_best
from cogito.students.waypoints import Waypoints
from cogito.students.windows import Windows

INDEX_LOSS_WEIGHT = 0.1
# With more than this, a two-level notebook keeps its fine notes in host memory.
MOST_FINE_NOTES_ON_A_CARD = 2**20


class Visit:
    """One pass of the reader: the slots that it reads, and what it leaves for losses and probes."""

    def __init__(
        self, notebook: Notebook, quantiser: Quantiser | None = None, teaching: bool = False
    ) -> None:
        self.notebook, self.quantiser, self.teaching = notebook, quantiser, teaching
        self.address: Address | None = None
        self.states: list[Tensor] = []  # after each read
        self.kept: dict[str, Tensor] = {}

    def unpack(self, entry: Tensor) -> Tensor:
        return self.quantiser.unpack(entry) if self.quantiser else entry

    @cached_property
    def keys(self) -> Tensor:
        return self.unpack(self.notebook["keys"])

    @cached_property
    def values(self) -> Tensor:
        return self.unpack(self.notebook["values"]) if "values" in self.notebook else self.keys


class NotebookRead(nn.Module):
    """Every layer of the reader attends to every slot. Other kinds override what they need."""

    has_losses = False
    whole_windows = False  # each window keeps all of its notes, and may be observed as a page

    def __init__(self, shape: Shape, layers: int, note_width: int) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(Read(shape, DenseRead()) for _ in range(layers))

    @staticmethod
    def depth(shape: Shape, options: dict[str, Any]) -> tuple[int, int]:
        """The reader's layers, and how many times they run."""
        return max(1, shape.layers - 2), 1

    def attend(self, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Each is (batch, heads, tokens or slots, head width)."""
        return attend(q, keys, values)

    def forward(self, layer: int, x: Tensor, turn: Tensor | None, visit: Visit) -> Tensor:
        read = self.layers[layer % len(self.layers)]
        return read(x, visit.keys, visit.values, turn, self.attend, visit.address)

    def summarise(self, notes: Tensor) -> Notebook:
        """Entries of (batch, 1, windows, width), from (batch, windows, notes, note width)."""
        return {}

    def finish(self, notebook: Notebook, quantiser: Quantiser | None) -> Notebook:
        """The notebook as it is kept, once all of its notes are written."""
        return notebook

    def home(self, notes: int, device: torch.device) -> torch.device:
        """Where this many notes are kept."""
        return device

    def losses(self, visit: Visit, annotations: dict[str, Tensor]) -> Losses:
        return {}

    def observe(self, visit: Visit, windows: Windows) -> dict[str, Tensor]:
        return {}


class TopK(NotebookRead):
    def __init__(self, shape: Shape, layers: int, note_width: int, slots: int) -> None:
        super().__init__(shape, layers, note_width)
        self.slots = slots

    def attend(self, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return attend_to_best(q, keys, values, self.slots)


class Looped(NotebookRead):
    """Half as many layers, which run several rounds with the same weights."""

    def __init__(
        self,
        shape: Shape,
        layers: int,
        note_width: int,
        rounds: int,
        reread: bool,
        waypoints: float,
        labels: str = "path",
    ) -> None:
        super().__init__(shape, layers, note_width)
        self.reread, self.has_losses = reread, bool(waypoints)
        self.waypoints = Waypoints(shape, waypoints, labels == "path") if waypoints else None

    @staticmethod
    def depth(shape: Shape, options: dict[str, Any]) -> tuple[int, int]:
        return max(1, (shape.layers - 2) // 2), options["rounds"]

    def forward(self, layer: int, x: Tensor, turn: Tensor | None, visit: Visit) -> Tensor:
        reads = self.reread or layer < len(self.layers)
        return super().forward(layer, x, turn, visit) if reads else x

    def losses(self, visit: Visit, annotations: dict[str, Tensor]) -> Losses:
        if not (self.waypoints and "waypoints" in annotations):
            return {}
        rounds = visit.states[len(self.layers) - 1 :: len(self.layers)]
        return {"waypoints": self.waypoints(rounds, annotations["waypoints"])}


class TwoLevel(NotebookRead):
    """One coarse note for each page finds the few pages whose fine notes are read.

    In training every page is read, and the index learns to name the page that the reads used most.
    """

    has_losses = whole_windows = True

    def __init__(self, shape: Shape, layers: int, note_width: int, pages: int) -> None:
        super().__init__(shape, layers, note_width)
        self.pages = pages
        self.describe = linear(note_width, shape.width)
        self.query = linear(shape.width, shape.width)

    def summarise(self, notes: Tensor) -> Notebook:
        # A maximum dilutes nothing.
        return {"pages": F.relu(self.describe(norm(notes))).amax(dim=2)[:, None]}

    def home(self, notes: int, device: torch.device) -> torch.device:
        return torch.device("cpu") if notes > MOST_FINE_NOTES_ON_A_CARD else device

    def forward(self, layer: int, x: Tensor, turn: Tensor | None, visit: Visit) -> Tensor:
        if not layer:
            self._open(x, visit)
        if visit.teaching:
            with torch.no_grad():  # how much of this read's attention falls on each page
                q = self.layers[layer].ask(x, turn, visit.address)
                pages = visit.kept["scores"].shape[-1]
                weights = (q * q.shape[-1] ** -0.5 @ visit.keys.mT).softmax(dim=-1).sum(dim=1)
                mass = weights.unflatten(-1, (pages, -1)).sum(dim=-1)
                visit.kept["mass"] = visit.kept.get("mass", 0) + mass
        return super().forward(layer, x, turn, visit)

    def _open(self, x: Tensor, visit: Visit) -> None:
        """Leave each token the keys and values of its best pages, in a row of their own."""
        coarse = visit.notebook["pages"][:, 0]
        pages, scores = coarse.shape[1], self.query(norm(x)) * x.shape[-1] ** -0.5 @ coarse.mT
        opened = scores.topk(min(self.pages, pages), dim=-1).indices
        visit.kept |= {"scores": scores, "opened": opened}

        def fetch(entry: Tensor) -> Tensor:
            rows = torch.arange(len(x), device=entry.device)[:, None, None]
            # (batch, time, opened, heads, notes, head width)
            fine = entry.unflatten(2, (pages, -1)).transpose(1, 2)[rows, opened.to(entry.device)]
            return visit.unpack(fine.to(x.device).flatten(0, 1).transpose(1, 2).flatten(2, 3))

        if not visit.teaching and pages > self.pages:
            visit.keys, values = fetch(visit.notebook["keys"]), visit.notebook.get("values")
            visit.values = visit.keys if values is None else fetch(values)

    def losses(self, visit: Visit, annotations: dict[str, Tensor]) -> Losses:
        scores, used = visit.kept["scores"].float(), visit.kept["mass"].argmax(dim=-1)
        return {"index": INDEX_LOSS_WEIGHT * F.cross_entropy(scores.flatten(0, 1), used.flatten())}

    def observe(self, visit: Visit, windows: Windows) -> dict[str, Tensor]:
        starts = (opened := visit.kept["opened"]).new_tensor(windows.starts)[opened]
        return {"opened": torch.stack([starts, starts + windows.size], dim=-1)}

"""An inverted index: like notes are filed together, and a read opens only the nearest clusters."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.size import Shape
from cogito.students.contract import Notebook
from cogito.students.layers import norm
from cogito.students.notebook.quantise import Quantiser
from cogito.students.notebook.reads import NotebookRead, Visit

VOLUME = 2**17  # notes that are clustered together at most, so that the time to write is linear
FEWEST_NOTES = 512  # a notebook with no more is read whole
SHARPENING, LEAST_MATCH = 0.25, 0.5
ROUNDS, SAMPLE = 3, 16  # of k-means, and the notes that it sees for each centre
RARE_SHARE, RARE_ROUNDS = 0.25, 4
SCORES_AT_ONCE = 2**18


class Clustered(NotebookRead):
    """The index is made from the notes, and has no weights. Training reads every note."""

    def __init__(
        self, shape: Shape, layers: int, note_width: int, clusters: int, opened: int
    ) -> None:
        super().__init__(shape, layers, note_width)
        self.clusters, self.opened = clusters, opened
        self.least_match = nn.Parameter(torch.tensor(LEAST_MATCH))

    def attend(self, q: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
        """A blank note competes, so a query with no cosine above `least_match` gets little."""
        scores = q * q.shape[-1] ** -0.5 @ keys.mT
        blank = self.least_match * q.norm(dim=-1, keepdim=True)
        scores = torch.cat([scores if bias is None else scores + bias, blank], dim=-1)
        return scores.softmax(dim=-1)[..., :-1] @ values

    def finish(self, notebook: Notebook, quantiser: Quantiser | None) -> Notebook:
        count = notebook["keys"].shape[2]
        if self.training or count <= FEWEST_NOTES:
            return notebook
        centres, sizes, volumes = [], [], math.ceil(count / VOLUME)
        for start, stop in pairwise(count * n // volumes for n in range(volumes + 1)):
            keys = notebook["keys"][:, :, start:stop]
            keys = quantiser.unpack(keys) if quantiser else keys.float()
            wanted = min(round(self.clusters * (stop - start) ** 0.5), stop - start)
            with torch.autocast(keys.device.type, enabled=False):
                found, homes = cluster(keys, wanted, quantiser.rounded if quantiser else None)
            order = homes.argsort(dim=-1, stable=True)[..., None]
            for entry in notebook.values():
                entry[:, :, start:stop] = entry[:, :, start:stop].take_along_dim(order, dim=2)
            centres.append(quantiser.pack(found) if quantiser else found)
            empty = homes.new_zeros(found.shape[:-1])
            sizes.append(empty.scatter_add(-1, homes, torch.ones_like(homes)))
        edges = F.pad(torch.cat(sizes, dim=2).cumsum(dim=2), (1, 0))
        return notebook | {"centres": torch.cat(centres, dim=2), "edges": edges.int()}

    def forward(self, layer: int, x: Tensor, turn: Tensor | None, visit: Visit) -> Tensor:
        if "centres" not in visit.notebook:
            return super().forward(layer, x, turn, visit)
        keys = visit.notebook["keys"]
        values = visit.notebook.get("values", keys)
        return self.layers[layer](x, keys, values, turn, partial(self._open, visit), visit.address)

    def _open(self, visit: Visit, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Each query reads its best clusters in turn, until it has had its share of notes."""
        rows, heads, count, _ = keys.shape
        share = min(round(self.opened * count**0.5), count)
        if "centres" not in visit.kept:
            centres = visit.notebook["centres"]  # of which one book's questions share one copy
            visit.kept["centres"] = visit.unpack(centres if centres.stride(0) else centres[:1])
        scores, edges = q @ visit.kept["centres"].mT, visit.notebook["edges"][:, :, None]
        enough = math.ceil(4 * share / count * scores.shape[-1])
        best = scores.topk(min(enough, scores.shape[-1])).indices
        edges = edges.expand(-1, -1, q.shape[2], -1)
        stops = edges.gather(-1, best + 1)
        taken = (stops - edges.gather(-1, best)).cumsum(dim=-1)
        slots = torch.arange(share, device=q.device).expand(*best.shape[:-1], -1).contiguous()
        within = torch.searchsorted(taken, slots, right=True).clamp(max=best.shape[-1] - 1)
        places = (slots + (stops - taken).gather(-1, within)).clamp(max=count - 1)
        unused = torch.where(slots < taken[..., -1:].clamp(min=1), 0, -torch.inf).to(q.dtype)
        row, head = (torch.arange(n, device=q.device) for n in (rows, heads))

        def fetch(entry: Tensor) -> Tensor:
            found = entry[row[:, None, None, None], head[:, None, None], places]
            return visit.unpack(found).flatten(0, 1).to(q.dtype)

        # The more notes, the more near misses, which together would outweigh the one match.
        sharper = (count / FEWEST_NOTES) ** SHARPENING
        opened, asked = fetch(keys), sharper * q.flatten(0, 1)[:, :, None]
        bias = unused.flatten(0, 1)[:, :, None]
        found = self.attend(asked, opened, opened if values is keys else fetch(values), bias)
        return found.view(*q.shape[:-1], -1)


def _nearest(notes: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Each note's best score, and the centre that gives it."""
    step = SCORES_AT_ONCE // centres.shape[:-1].numel() if notes.is_cpu else VOLUME // 16
    columns = centres.mT.contiguous()
    found = [(part @ columns).max(dim=-1) for part in notes.split(max(step, 64), dim=-2)]
    scores, homes = (torch.cat(parts, dim=-1) for parts in zip(*found, strict=True))
    return scores, homes


def cluster(
    notes: Tensor, count: int, rounded: Callable[[Tensor], Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    """Spherical k-means of normalised (..., notes, width): the centres, and each note's nearest.

    Some centres are the notes that the others cover worst, so that a rare note, which is the
    likeliest to be asked for, is not lost in a cluster of common ones.
    """
    rare = int(RARE_SHARE * count / RARE_ROUNDS)
    common = count - rare * RARE_ROUNDS
    sample = notes[..., :: max(1, notes.shape[-2] // (SAMPLE * common)), :].contiguous()
    centres = sample[..., :: sample.shape[-2] // common, :][..., :common, :]
    for _ in range(ROUNDS):
        homes = _nearest(sample, centres)[1][..., None].expand_as(sample)
        centres = norm(centres.scatter_add(-2, homes, sample))
    centres = rounded(centres) if rounded else centres
    scores, homes = _nearest(notes, centres)
    for _ in range(RARE_ROUNDS if rare else 0):
        added = notes.take_along_dim(scores.topk(rare, largest=False).indices[..., None], dim=-2)
        nearer, which = _nearest(notes, added)
        homes = torch.where(nearer > scores, which + centres.shape[-2], homes)
        scores, centres = torch.maximum(scores, nearer), torch.cat([centres, added], dim=-2)
    return centres, homes

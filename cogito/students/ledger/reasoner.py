"""A decoder that reasons in writing: the student of the Reasoning Ledger and of its baselines.

They share a host, a trace and the fidelity labels, and differ in the memory that they add.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs import reasoner as options
from cogito.specs.base import InputError
from cogito.specs.size import Shape
from cogito.students.contract import Losses, Notebook, Student
from cogito.students.layers import norm
from cogito.students.ledger.base_model import BaseDecoder, Scratch
from cogito.students.ledger.memory import Memory, WithLedger, WithMemoryTokens, WithRetrieval

if TYPE_CHECKING:
    from cogito.students.ledger.graft import Graft


class Reasoner(Student):
    probe: Tensor

    def __init__(self, shape: Shape, **given: Any) -> None:
        super().__init__()
        self.spec = spec = options.ReasonerOptions(**given)
        self.trace, self.static = spec.trace, not spec.backbone
        self.base: BaseDecoder
        if spec.backbone:
            from cogito.students.ledger.backbone import Backbone

            self.base = Backbone(shape, spec.backbone, spec.revision, spec.rank)
        else:
            self.base = Scratch(shape)
        self.memory = _memory(self.base, spec.memory)
        # The article leaves the probe undefined. Here it is random, orthogonal and never trained.
        probe = nn.init.orthogonal_(torch.empty(self.base.width, shape.vocabulary))
        self.register_buffer("probe", probe)

    def write(self, book: Tensor) -> Notebook:
        state: Notebook = {}
        # All at once: its cache outweighs the pass, and attention over a cache needs a slow mask.
        if self.spec.book and book.shape[1]:
            self.memory(self.base, book, state, True)
        return state

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        state = dict(notebook)
        return self.base.logits(self.memory(self.base, tokens, state, False).top), state

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> tuple[Tensor, Losses]:
        state = dict(notebook)
        reading = self.memory(self.base, tokens, state, False)
        losses, logits = self.memory.losses(state), self.base.logits(reading.top)
        if self.spec.fidelity and (self.spec.labels == "own" or "needed" in annotations):
            recalled = torch.stack(reading.recalled or list(map(norm, reading.streams)))
            decoded = (recalled @ self.probe).float().flatten(0, 2)
            if reading.run and self.spec.labels == "own":
                # A recall must give back what the model was about to say when it committed.
                with torch.no_grad():
                    wanted = reading.run.traced(logits.float().softmax(dim=-1)).flatten(0, 2)
            else:
                wanted = annotations["needed"].expand(len(recalled), -1, -1).flatten()
            losses["fidelity"] = self.spec.fidelity * F.cross_entropy(
                decoded, wanted, ignore_index=-1
            )
        return logits, losses

    def observe(self, book: Tensor, notebook: Notebook, tokens: Tensor) -> dict[str, Tensor]:
        reading = self.memory(self.base, tokens, dict(notebook), False)
        return reading.seen | {"states": norm(reading.streams[-1])}

    def ablate(self) -> bool:
        if isinstance(self.memory, WithLedger):
            self.memory.ledger.zeroed = True
        return isinstance(self.memory, WithLedger)

    def graft(self) -> "Graft":
        """Its backbone, adapters and ledger, as a model that takes text. It shares the weights."""
        from cogito.students.ledger.backbone import Backbone
        from cogito.students.ledger.graft import Graft

        if not (isinstance(self.base, Backbone) and isinstance(self.memory, WithLedger)):
            raise InputError(
                "only a ledger on a pretrained backbone, as in ledger-lora, is a graft."
            )
        return Graft(self.base.adapted, self.memory.ledger, self.spec.backbone, self.spec.revision)

    def _frozen(self) -> set[str]:
        """A backbone's own weights, which are never saved."""
        trained = {name for name, p in self.named_parameters() if p.requires_grad}
        return {name for name in super().state_dict() if name.startswith("base.")} - trained

    def state_dict(self, *arguments: Any, **keywords: Any) -> Any:
        whole, frozen = super().state_dict(*arguments, **keywords), self._frozen()
        return {name: x for name, x in whole.items() if name not in frozen}

    def load_state_dict(self, state_dict: Mapping[str, Any], *more: Any, **keywords: Any) -> Any:
        own = super().state_dict()
        frozen = {name: own[name] for name in self._frozen()}
        return super().load_state_dict(frozen | dict(state_dict), *more, **keywords)


def _memory(base: BaseDecoder, spec: options.Memory) -> Memory:
    match spec:
        case options.LedgerOptions():
            return WithLedger(base, spec)
        case options.MemoryTokens():
            return WithMemoryTokens(base, spec)
        case options.Retrieval():
            return WithRetrieval(base, spec)
        case options.NoAid():
            return Memory()

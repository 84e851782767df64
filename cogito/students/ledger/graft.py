"""A ledger grafted onto a Hugging Face decoder, for use outside an exam.

The slots travel on the model's cache, so `generate()` carries them from token to token and reorders
them with its beams.
"""

from functools import cache
from pathlib import Path
from typing import Any, cast

import peft
import safetensors.torch
import torch
from torch import Tensor, nn

from cogito.config.yaml_loader import Document
from cogito.specs.base import InputError, Spec
from cogito.specs.reasoner import LedgerOptions
from cogito.students.ledger import pretrained
from cogito.students.ledger.banks import Slots
from cogito.students.ledger.slot_memory import Ledger, Pass

CARD, WEIGHTS, ADAPTER = "graft.json", "ledger.safetensors", "adapter_model.safetensors"


class Card(Spec):
    backbone: str
    revision: str | None
    ledger: LedgerOptions


class Graft(nn.Module):
    """Call it, or its `generate`, as you would the model. Only LoRA and the ledger train."""

    def __init__(
        self, adapted: Any, ledger: Ledger, backbone: str | None, revision: str | None = None
    ) -> None:
        super().__init__()
        self.adapted, self.ledger = adapted, ledger
        self.backbone, self.revision = backbone, revision
        self._mask: Any = None
        self._passes: list[Pass] = []

    @classmethod
    def attach(cls, model: Any, rank: int | None = None, **options: Any) -> "Graft":
        """A fresh graft, which leaves the model's logits as they were."""
        depth, spec = len(pretrained.decoder_layers(model)), LedgerOptions(**options)
        ledger = Ledger(model.config.hidden_size, depth, spec, scale=0).to(model.device)
        return cls(pretrained.adapt(model, rank), ledger, model.name_or_path or None)

    def save(self, folder: str | Path) -> None:
        """LoRA as peft saves it, and the ledger beside it. The backbone is only named."""
        if not isinstance(self.adapted, peft.PeftModel):
            raise InputError("a merged graft has no adapter left to save. Save it before merging.")
        card = Card(backbone=self.backbone or "", revision=self.revision, ledger=self.ledger.spec)
        self.adapted.save_pretrained(str(folder), save_embedding_layers=False)
        safetensors.torch.save_file(self.ledger.state_dict(), Path(folder, WEIGHTS))
        Path(folder, CARD).write_text(card.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path, model: Any = None) -> "Graft":
        """Onto `model`, or else onto the backbone that it was trained on."""
        for name in (CARD, WEIGHTS, ADAPTER):
            if not Path(folder, name).is_file():
                raise InputError(f"{folder}: there is no {name}. Name a folder from Graft.save().")
        document = Document.read(Path(folder, CARD))
        card = document.build(Card, document.data)
        model = pretrained.load(card.backbone, card.revision) if model is None else model
        depth = len(pretrained.decoder_layers(model))
        ledger = Ledger(model.config.hidden_size, depth, card.ledger, scale=0).to(model.device)
        ledger.load_state_dict(safetensors.torch.load_file(Path(folder, WEIGHTS)))
        adapted = peft.PeftModel.from_pretrained(model, str(folder), is_trainable=True)
        return cls(adapted, ledger, card.backbone, card.revision).eval()

    def merge(self) -> "Graft":
        """Fold LoRA into the backbone, after which it adds no time to decoding."""
        self.adapted = self.adapted.merge_and_unload()
        return self

    def forward(self, *arguments: Any, **keywords: Any) -> Any:
        return self._with_ledger(self.adapted, arguments, keywords)

    def generate(self, *arguments: Any, **keywords: Any) -> Any:
        return self._with_ledger(self.adapted.generate, arguments, keywords)

    def _with_ledger(self, call: Any, arguments: Any, keywords: Any) -> Any:
        merged = not isinstance(self.adapted, peft.PeftModel)
        model = self.adapted if merged else self.adapted.get_base_model()
        hooks = pretrained.tap(pretrained.decoder_layers(model), self.ledger.layers, self._tap)
        hooks.append(model.base_model.register_forward_pre_hook(self._enter, with_kwargs=True))
        try:
            return call(*arguments, **keywords)
        finally:
            self._mask, self._passes = None, []
            for hook in hooks:
                hook.remove()

    def _enter(self, model: nn.Module, arguments: Any, keywords: Any) -> None:
        self._mask = keywords.get("attention_mask")
        if self._mask is not None and getattr(self._mask, "ndim", None) != 2:
            raise InputError(
                "a graft needs a (batch, time) mask, so use the default dynamic cache."
            )

    def _tap(self, layer: int, hidden: Tensor, cache: Any) -> Tensor:
        if layer != self.ledger.layers[0]:
            return self._passes[0](layer, hidden)
        time = hidden.shape[1]
        before = 0 if cache is None else cache.get_seq_length() - time
        if before and getattr(cache, "ledger_tokens", None) != before:
            raise InputError(
                "this cache was cropped, or filled without the ledger, whose writes cannot be "
                "undone or made later. Start from an empty cache, without assisted decoding."
            )
        mask = None if self._mask is None else self._mask[:, -time:]
        self._passes = [run := Pass(self.ledger, cache.ledger_slots if before else None, mask)]
        hidden = run(layer, hidden)
        if cache is not None:
            if not isinstance(cache, Carrier):
                cache.__class__ = _carrying(cast(Any, type(cache)))
            cache.ledger_slots, cache.ledger_tokens = run.after, before + time
        return hidden


class Carrier:
    """Makes a cache move the ledger's slots with its rows."""

    ledger_slots: Slots
    ledger_tokens: int

    def _take(self, rows: Tensor) -> None:
        self.ledger_slots = Slots(*(x[rows.to(x.device)] for x in self.ledger_slots))

    def reorder_cache(self, beam_idx: Tensor) -> None:
        cast(Any, super()).reorder_cache(beam_idx)
        self._take(beam_idx)

    def batch_select_indices(self, indices: Tensor) -> None:
        cast(Any, super()).batch_select_indices(indices)
        self._take(indices)

    def batch_repeat_interleave(self, repeats: int) -> None:
        cast(Any, super()).batch_repeat_interleave(repeats)
        self._take(torch.arange(len(self.ledger_slots.keys)).repeat_interleave(repeats))


@cache
def _carrying(kind: type) -> type:
    return type(kind.__name__, (Carrier, kind), {})

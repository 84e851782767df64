"""A frozen pretrained decoder with LoRA, as a host. Each token of the task is one of its own."""

import string
from functools import cache
from typing import Any, Self

import torch
import transformers
from torch import Tensor

from cogito.config import hub
from cogito.specs.base import InputError
from cogito.specs.size import Shape
from cogito.students.contract import Notebook
from cogito.students.ledger import pretrained
from cogito.students.ledger.base_model import BaseDecoder, Tap
from cogito.students.ledger.slot_memory import recall_layers

# For a task that does not spell its tokens.
SPELLING = string.ascii_letters + string.digits
PROBE_TOKENS = 6


class Backbone(BaseDecoder):
    pretrained = True
    ids: Tensor

    def __init__(self, shape: Shape, name: str, revision: str | None, rank: int | None) -> None:
        super().__init__()
        model = pretrained.load(name, revision)
        if not shape.words and shape.vocabulary > len(SPELLING):
            raise InputError(f"{name} cannot read this task, which has no words for its tokens.")
        ids = _ids(name, revision, shape.words or tuple(SPELLING[: shape.vocabulary]))
        self.register_buffer("ids", torch.tensor(ids), persistent=False)
        self.depth, self.width = len(pretrained.decoder_layers(model)), model.config.hidden_size
        self.keyword, self.adapted = pretrained.cache_keyword(model), pretrained.adapt(model, rank)
        self.train()
        self._check(name)

    @property
    def model(self) -> Any:
        return self.adapted.get_base_model()

    def train(self, mode: bool = True) -> Self:
        """It is frozen, and its dropout stays off."""
        return super().train(False)

    def table(self, tokens: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(self.ids[tokens])

    def run(self, x: Tensor, state: Notebook, tap: Tap) -> Tensor:
        model, cache = self.model, transformers.DynamicCache()
        for index in range(self.depth * ("keys.0" in state)):
            cache.update(state[f"keys.{index}"], state[f"values.{index}"], index)
        layers, counts = pretrained.decoder_layers(model), recall_layers(self.depth)
        hooks = pretrained.tap(layers, counts, lambda count, hidden, _: tap(count, hidden))
        try:
            output = model.base_model(inputs_embeds=x, use_cache=True, **{self.keyword: cache})
        finally:
            for hook in hooks:
                hook.remove()
        layer: Any
        for index, layer in enumerate(cache.layers):
            state[f"keys.{index}"], state[f"values.{index}"] = layer.keys, layer.values
        return output.last_hidden_state

    def logits(self, top: Tensor) -> Tensor:
        """Of the task's tokens alone, which saves most of a small model's work."""
        head = self.model.get_output_embeddings()
        logits = top @ head.weight[self.ids].T
        return logits if head.bias is None else logits + head.bias[self.ids]

    @torch.no_grad()
    def _check(self, name: str) -> None:
        """Read in two pieces through a cache, it must give what the model gives for the whole."""
        tokens = torch.arange(PROBE_TOKENS)[None] % len(self.ids)
        state: Notebook = {}
        try:
            whole = self.model.base_model(self.ids[tokens]).last_hidden_state
            parts = [self.run(self.table(x), state, lambda _, h: h) for x in tokens.chunk(2, dim=1)]
            same = torch.cat(parts, dim=1).allclose(whole, atol=1e-2 * float(whole.abs().max()))
        except Exception:
            same = False
        if not same or len(state) != 2 * self.depth:
            raise InputError(
                f"{name}: {self.model.config.model_type} is not supported, because it is not a "
                "causal decoder with a plain key/value cache. Use one such as GPT-2 or Llama."
            )


@cache
def _ids(name: str, revision: str | None, words: tuple[str, ...]) -> list[int]:
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            hub.fetch(name, revision), trust_remote_code=False
        )
    except (OSError, ValueError, TypeError):
        raise InputError(f"{name}: its tokenizer cannot be loaded. Save it there too.") from None
    ids: list[int] = []
    for word in words:
        spellings = (
            tokenizer.encode(text, add_special_tokens=False) for text in (f" {word}", word)
        )
        single = [x[0] for x in spellings if len(x) == 1] + [tokenizer.convert_tokens_to_ids(word)]
        if single[0] in (*ids, None, tokenizer.unk_token_id):
            raise InputError(f"{name}: its tokenizer is missing, or has no token for {word!r}.")
        ids.append(single[0])
    return ids

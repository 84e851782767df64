"""Load a Hugging Face causal decoder, give it LoRA, and tap its layers."""

import inspect
import os
import warnings
from collections.abc import Callable
from typing import Any, cast

import peft
import torch
import transformers
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from cogito.config import hub
from cogito.specs.base import InputError

RANK = 16

# Given how many layers have run, their output and the cache, it returns what the next layer takes.
Hook = Callable[[int, Tensor, Any], Tensor]


def load(name: str, revision: str | None = None, dtype: torch.dtype = torch.float32) -> Any:
    os.environ.setdefault("USE_HUB_KERNELS", "NO")  # or some models fetch kernels
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = hub.fetch(name, revision)
    try:
        model, report = cast(Any, transformers.AutoModelForCausalLM).from_pretrained(
            folder,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{name}: not a causal decoder that transformers loads without the model's own code "
            f"({cause}). Use one such as GPT-2, Pythia or Llama."
        ) from None
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{name}: its files lack {missing[0]}, so it is no trained causal decoder."
        )
    return model


def adapt(model: Any, rank: int | None = None) -> Any:
    """Frozen, with LoRA on every linear layer but the head."""
    rank = rank or RANK
    config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # which peft sets for GPT-2 itself
        try:
            return peft.get_peft_model(model, config)
        except ValueError as error:
            kind = model.config.model_type
            raise InputError(
                f"{kind} is not supported, because it takes no LoRA: {error}"
            ) from None


def cache_keyword(model: Any) -> str:
    accepted = inspect.signature(model.base_model.forward).parameters
    return "cache" if "cache" in accepted else "past_key_values"


def decoder_layers(model: Any) -> nn.ModuleList:
    depth = getattr(model.config, "num_hidden_layers", None)
    for module in model.base_model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise InputError(f"{model.config.model_type} has no plain stack of layers to graft onto.")


def tap(layers: nn.ModuleList, counts: list[int], hook: Hook) -> list[RemovableHandle]:
    def after(count: int) -> Callable[..., Any]:
        def run(layer: nn.Module, arguments: Any, keywords: Any, output: Any) -> Any:
            # Models give the cache different names and places, so it is found by its type.
            given = (*arguments, *keywords.values())
            cache = next((x for x in given if isinstance(x, transformers.Cache)), None)
            if isinstance(output, tuple):
                return (hook(count, output[0], cache), *output[1:])
            return hook(count, output, cache)

        return run

    return [layers[n - 1].register_forward_hook(after(n), with_kwargs=True) for n in counts]

"""A transformers config whose dimensions follow a shape."""

import dataclasses
from collections import Counter
from typing import Any

from cogito.specs.base import InputError, unknown
from cogito.specs.size import Shape

PATTERNS = ("layer_types", "layers_block_type")
EXPERTS = 4
ALIGNED = 8  # as their grouped product needs


def _main_sizes(shape: Shape) -> dict[str, Any]:
    head = shape.width // shape.heads
    return _spread(
        (None, "pad_token_id bos_token_id eos_token_id"),
        (shape.vocabulary, "vocab_size"),
        (shape.layers, "num_hidden_layers"),
        (shape.width, "hidden_size"),
        (shape.hidden, "intermediate_size n_inner"),
        (head, "head_dim linear_key_head_dim linear_value_head_dim"),
        (shape.heads, "num_heads num_attention_heads num_key_value_heads"),
        (shape.heads, "linear_num_key_heads linear_num_value_heads"),
    )


def _inner_sizes(shape: Shape) -> dict[str, Any]:
    """Of experts, low ranks and hybrids, whose defaults suit billions of parameters."""
    head = shape.width // shape.heads
    return _spread(
        (EXPERTS, "num_experts num_local_experts n_routed_experts"),
        (2, "num_experts_per_tok"),
        (1, "n_group topk_group n_groups indexer_n_heads"),
        (0, "num_mtp_layers"),
        (shape.hidden, "shared_intermediate_size shared_expert_intermediate_size"),
        (shape.hidden, "moe_shared_expert_intermediate_size"),
        (ALIGNED * max(shape.hidden // (ALIGNED * EXPERTS), 1), "moe_intermediate_size"),
        (shape.vocabulary, "unpadded_vocab_size"),
        (shape.heads, "linear_num_heads swa_num_attention_heads swa_num_key_value_heads"),
        (2 * shape.heads, "mamba_n_heads mamba_num_heads"),
        (2 * shape.width, "mamba_d_ssm"),
        (head, "linear_head_dim swa_head_dim mamba_head_dim indexer_head_dim v_head_dim"),
        (head, "kv_lora_rank qk_nope_head_dim hc_lowrank adapter_rank router_hidden_size"),
        (32, "mamba_d_state ssm_state_size mamba_chunk_size"),
        (shape.layers, "attn_layer_period layer_group_size"),
        (shape.layers - 1, "attn_layer_offset"),
    )


def _spread(*groups: tuple[Any, str]) -> dict[str, Any]:
    return {key: value for value, keys in groups for key in keys.split()}


def _lowered(cls: Any, sizes: dict[str, int]) -> dict[str, int]:
    """Those that the type has, where they are below its own."""
    own: dict[str, Any] = {field.name: field.default for field in dataclasses.fields(cls)}
    return {key: min(x, own[key]) for key, x in sizes.items() if isinstance(own.get(key), int)}


def _pattern(usual: list[str], layers: int) -> list[str]:
    """The commonest kind of layer, and then one of each other kind."""
    first, *others = (kind for kind, _ in Counter(usual).most_common(layers))
    return [first] * (layers - len(others)) + others


def config_for(shape: Shape, model_type: str, options: dict[str, Any], inner: bool) -> Any:
    """The size sets the dimensions that the type has, and the design's options go over them."""
    from transformers import CONFIG_MAPPING
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as TYPES

    if model_type not in TYPES:
        raise InputError(f"hf: {unknown('causal model type', model_type, TYPES)}")
    cls: Any = CONFIG_MAPPING[model_type]
    if (text := getattr(cls.sub_configs.get("text_config"), "model_type", None)) in TYPES:
        raise InputError(f"hf: {model_type} also reads other media. Name its text model, {text}.")
    names = {field.name: field.name for field in dataclasses.fields(cls)} | cls.attribute_map
    for key in options:
        if key not in names:
            raise InputError(f"options: {unknown(f'key of a {model_type} config', key, names)}")
    sized = _lowered(cls, _inner_sizes(shape) if inner else {}) | _main_sizes(shape)
    sized |= {"attn_layer_indices": [shape.layers - 1]} if inner else {}
    values = {names[key]: value for key, value in (sized | options).items() if key in names}
    if {"expand", "num_heads", "head_dim"} <= names.keys() and "head_dim" not in options:
        values["head_dim"] = values.get("expand", cls.expand) * shape.width // values["num_heads"]
    layers = values.get(names.get("num_hidden_layers", ""), shape.layers)
    for field in (field.name for field in dataclasses.fields(cls) if field.name in PATTERNS):
        if isinstance(values.get(field), str):
            values[field] = [values[field]] * layers
        elif inner and field == PATTERNS[1] and field not in values:
            values[field] = _pattern(getattr(cls(), field), layers)
    return cls(**values)

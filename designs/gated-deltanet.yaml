name: gated-deltanet
description: Gated DeltaNet from transformers, with its recurrent state as the notebook.
hf: qwen3_5_text
options:
  layer_types: linear_attention

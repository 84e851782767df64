name: gated-deltanet
description: Gated DeltaNet from transformers, with its recurrent state as the notebook.
hf: qwen3_5_text
options:
  layer_types: linear_attention
  # From transformers' own start of 1, the state is forgotten within a token.
  initial: {dt_bias: -6}

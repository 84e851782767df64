name: mamba2
description: Mamba-2 from transformers, with its recurrent state as the notebook.
hf: mamba2
options:
  num_heads: 4
  n_groups: 1
  state_size: 32
  chunk_size: 32

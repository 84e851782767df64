name: cells-topk
description: Memory cells, of which only the 32 best matches are read.
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 8, heads: 8}
  address: content
  read: {kind: top-k, slots: 32}

name: cells
description: Memory cells behind a two-way encoder, read by content.
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 8, heads: 8}
  address: content
  read: {kind: dense}

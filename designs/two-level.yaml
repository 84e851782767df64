name: two-level
description: Memory cells, read only on the pages that coarse notes choose.
gate: million
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 8, heads: 8}
  address: content
  read: {kind: two-level, pages: 8}

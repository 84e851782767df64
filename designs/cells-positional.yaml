name: cells-positional
description: Memory cells that are labelled with their place and read by it.
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 8, heads: 8}
  address: position
  read: {kind: dense}

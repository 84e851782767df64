name: cells-bixt
description: Cells and tokens refine each other in rounds, with no encoder.
student: notebook
options:
  encoder: {kind: none}
  writer: {kind: bixt, tokens_per_note: 8, heads: 8, rounds: 3}
  address: content
  read: {kind: dense}

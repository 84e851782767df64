name: cells-coarse
description: One memory cell for 64 tokens, in windows twice as long.
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 64, heads: 8}
  address: content
  read: {kind: dense}
  window_scale: 2

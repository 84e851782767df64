name: notes
description: Learned questions write notes from tokens that see 16 back.
student: notebook
options:
  encoder: {kind: causal, layers: 1, reach: 16}
  writer: {kind: notes, tokens_per_note: 8, heads: 8}
  address: position
  read: {kind: dense}

name: averaged-anchored
description: Averages of 16 tokens, with markers and keys kept uncompressed.
student: notebook
options:
  encoder: {kind: causal, layers: 1, reach: 16}
  writer: {kind: average, tokens_per_note: 16, anchor: 3}
  address: position
  read: {kind: dense}

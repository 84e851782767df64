name: averaged
description: Each note is the average of 16 tokens.
student: notebook
options:
  encoder: {kind: causal, layers: 1, reach: 16}
  writer: {kind: average, tokens_per_note: 16}
  address: position
  read: {kind: dense}

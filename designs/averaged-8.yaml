name: averaged-8
description: Each note is the average of 8 tokens.
student: notebook
options:
  encoder: {kind: causal, layers: 1, reach: 16}
  writer: {kind: average, tokens_per_note: 8}
  address: position
  read: {kind: dense}

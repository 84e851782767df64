name: averaged-reconstruct
description: Averages of 16 tokens, with a loss for giving the tokens back.
student: notebook
options:
  encoder: {kind: causal, layers: 1, reach: 16}
  writer: {kind: average, tokens_per_note: 16, reconstruction: 1.0}
  address: position
  read: {kind: dense}

name: indexed
description: A quantised note for each token, filed under the words before it and read through clusters.
student: notebook
options:
  encoder: {kind: two-way, layers: 1}
  encoder_scale: 0.5
  lead_layers: 2
  writer: {kind: tokens}
  latent: 24
  latent_value: 8
  bits: 4
  address: context
  read: {kind: clustered}

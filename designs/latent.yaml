name: latent
description: Fourteen numbers for each token, which every head reads as both key and value.
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: tokens}
  latent: 14
  address: content
  read: {kind: dense}

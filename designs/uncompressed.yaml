name: uncompressed
description: "Control: the encoder and reader of `cells`, with an entry for every token."
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: tokens}
  address: content
  read: {kind: dense}

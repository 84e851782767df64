name: read-loop
description: Memory cells that are read again and again, with tied weights.
gate: hops
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 4, heads: 8}
  address: content
  read: {kind: looped, rounds: 4, waypoints: 1}

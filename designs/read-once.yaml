name: read-once
description: "Control: the rounds and labels of `read-loop`, with a single read."
gate: hops
student: notebook
options:
  encoder: {kind: two-way, layers: 2}
  writer: {kind: cells, tokens_per_note: 4, heads: 8}
  address: content
  read: {kind: looped, rounds: 4, waypoints: 1, reread: false}

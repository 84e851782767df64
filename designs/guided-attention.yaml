name: guided-attention
description: "Control: full attention, with the labels that `read-loop` trains on."
gate: hops
student: guided-attention
options:
  waypoints: 1

name: ledger
description: The Reasoning Ledger, in a small model that is trained from scratch.
gate: ledger
student: reasoner
options:
  memory: {kind: ledger, slots: 32, affinity: true, gate: true, sparsity: 0.01}
  trace: steps
  fidelity: 0.1

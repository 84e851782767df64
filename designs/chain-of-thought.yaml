name: chain-of-thought
description: A transformer that writes out each step before it answers.
gate: ledger
student: reasoner
options:
  memory: {kind: none}
  trace: steps
  fidelity: 0

name: no-ledger
description: "Control: the training and labels of `ledger`, with no ledger."
gate: ledger
student: reasoner
options:
  memory: {kind: none}
  trace: steps
  fidelity: 0.1

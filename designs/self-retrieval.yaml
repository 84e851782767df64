name: self-retrieval
description: Chain of thought with retrieval over its own output.
gate: ledger
student: reasoner
options:
  memory: {kind: retrieval, span: 2}
  trace: steps
  fidelity: 0

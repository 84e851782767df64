name: memory-tokens
description: Chain of thought with recurrent memory tokens.
gate: ledger
student: reasoner
options:
  memory: {kind: tokens, tokens: 4, segment: 32}
  trace: steps
  fidelity: 0

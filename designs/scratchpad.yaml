name: scratchpad
description: Chain of thought that copies each result out again before using it.
gate: ledger
student: reasoner
options:
  memory: {kind: none}
  trace: recopied
  fidelity: 0

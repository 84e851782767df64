name: no-book
description: "Control: the host of `ledger`, shown the question and not the book."
gate: ledger
student: reasoner
options:
  memory: {kind: none}
  trace: null
  fidelity: 0
  book: false

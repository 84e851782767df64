name: ict-sparse
description: The Implicit Chain Transformer, with an intent passed on only at think tokens.
gate: state
student: ict
options:
  window: 4
  period: 2
  training: {kind: through-time}

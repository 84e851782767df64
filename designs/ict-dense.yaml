name: ict-dense
description: The Implicit Chain Transformer, with an intent passed on at every token.
gate: state
student: ict
options:
  window: 4
  period: null
  training: {kind: through-time}

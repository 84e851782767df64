name: ict-two-pass
description: The dense Implicit Chain Transformer, trained in the article's two parallel passes.
gate: state
student: ict
options:
  window: 4
  period: null
  training: {kind: passes, passes: 2}

name: written-state
description: "Control: a transformer that writes the running state out as text."
gate: state
student: written-state
options:
  window: 4

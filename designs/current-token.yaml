name: current-token
description: "Control: no memory on a running task, where it sees only the current token."
gate: state
student: current-token

name: sliding-window
description: "Baseline: attention over the last 16 tokens."
mixer: sliding-window
options: {state_size: 32, heads: 2}

name: deltanet
description: "Baseline: linear attention in which a write replaces what its key held."
mixer: deltanet
options: {state_size: 32, heads: 2}

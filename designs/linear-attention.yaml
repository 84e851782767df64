name: linear-attention
description: "Baseline: a state that only adds up."
mixer: linear-attention
options: {state_size: 32, heads: 2}

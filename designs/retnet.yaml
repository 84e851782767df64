name: retnet
description: "Baseline: linear attention with a fixed decay for each head."
mixer: retnet
options: {state_size: 32, heads: 2}

name: gla
description: "Baseline: linear attention with a learned decay for each channel."
mixer: gla
options: {state_size: 32, heads: 2}

name: gated-deltanet
description: "Baseline: the delta rule, with Mamba-2's decay."
mixer: gated-deltanet
options: {state_size: 32, heads: 2}

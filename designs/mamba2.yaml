name: mamba2
description: "Baseline: a state space whose input sets its step and its decay."
mixer: mamba2
options: {state_size: 32, heads: 2}

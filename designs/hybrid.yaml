name: hybrid
description: "Baseline: Gated DeltaNet and a sliding window, in turn."
mixer: [gated-deltanet, sliding-window]
options: {state_size: 32, heads: 2}

name: ledger-lora
description: The Reasoning Ledger on a frozen pretrained decoder, with LoRA.
gate: ledger-short
student: reasoner
options:
  backbone: EleutherAI/pythia-14m  # a hub name, or a folder
  rank: 16
  memory: {kind: ledger, slots: 32, affinity: true, gate: true, sparsity: 0.01}
  trace: steps
  fidelity: 0.1

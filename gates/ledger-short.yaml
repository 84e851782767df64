name: ledger-short
description: LedgerBench at depth 2, cut down for a pretrained backbone on a CPU.
version: 1
seeds: 1
sizes:
  - {name: backbone, parameters: 180K, width: 64, heads: 4, layers: 4, encoder_width: 64,
     window: 128}

controls:
  full-attention: chain-of-thought
  no-ledger: no-ledger
  uncompressed: null
  no-memory: no-book

rules:
  baseline: no-ledger
  cost_limit: null

recipe:
  batch_tokens: 384
  min_batch: 16
  max_batch: 48
  matrix_step: 0.0025
  other_step: 0.0025
  momentum: 0.8
  decay: 0.3
  length_spread: 0
  stop_at: 0.9
  check_every: 50
  check_books: 48

levels:
  - name: depth-2
    description: Work out nine sums over named variables, in three chains.
    role: basic
    task: arithmetic
    options: {depth: 2, statements: 9}
    length: 27
    prize_bits: 2.81
    recipe: {steps: 800, start_length: 9}

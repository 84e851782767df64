name: ledger
description: LedgerBench. Does a result that is never written survive until it is needed?
version: 2
seeds: 1
sizes:
  - {name: 4x64, parameters: 180K, width: 64, heads: 4, layers: 4, encoder_width: 64, window: 128}

controls:
  full-attention: chain-of-thought
  no-ledger: no-ledger
  uncompressed: null
  no-memory: no-book

rules:
  baseline: no-ledger
  cost_limit: null
  gap_to_close: 0.5  # so that the baseline passes `arithmetic`, without which no depth would count

recipe:
  batch_tokens: 768
  min_batch: 12
  max_batch: 64
  momentum: 0.8
  weight_decay: 0.002
  check_every: 50
  check_books: 48

levels:
  - name: written
    description: Work out 26 sums over named variables, and write every result.
    role: basic
    task: arithmetic
    options: {fewest: 2, depth: 12}
    length: 78
    prize_bits: 2.81
    books: 64
    recipe: {steps: 800, matrix_step: 0.03, other_step: 0.02, table_step: 0.05, decay: 0.2,
      start_length: 12, length_spread: 0.25, stop_at: 0.9}

  - name: arithmetic
    description: The same in chains 1 to 6 deep, where three results in four may not be written.
    task: arithmetic
    options: {fewest: 1, depth: 6, written: 0.25}
    length: 78
    prize_bits: 2.81
    start_from: written
    recipe: {steps: 1200, matrix_step: 0.015, other_step: 0.01, table_step: 0.025, decay: 0.3,
      start_length: 9, length_spread: 0, grow_at: 0.65, stop_at: 0.99, extension: 0, races: false}
  - {name: depth-2, role: basic, task: arithmetic, options: {depth: 2, written: 0.25}, length: 78,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: depth-4, role: reported, task: arithmetic, options: {depth: 4, written: 0.25}, length: 78,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: depth-6, role: gating, task: arithmetic, options: {depth: 6, written: 0.25}, length: 78,
     prize_bits: 2.81, books: 256, weights_of: arithmetic}
  - {name: depth-12, role: reported, task: arithmetic, options: {depth: 12, written: 0.25},
     length: 78, prize_bits: 2.81, books: 128, weights_of: arithmetic}

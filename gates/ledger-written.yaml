name: ledger-written
description: All four families of LedgerBench, with every result written in the trace.
version: 1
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

recipe:
  batch_tokens: 768
  min_batch: 12
  max_batch: 64
  matrix_step: 0.03
  other_step: 0.02
  table_step: 0.05
  momentum: 0.8
  weight_decay: 0.002
  decay: 0.3
  start_length: 14
  length_spread: 0.25
  stop_at: 0.95
  check_every: 50
  check_books: 48

levels:
  - name: arithmetic
    description: Work out 26 sums over named variables, in chains 2 to 12 deep.
    task: arithmetic
    options: {fewest: 2, depth: 12}
    length: 104
    prize_bits: 2.81
    books: 384
    recipe: {steps: 800}
  - {name: depth-2, role: basic, task: arithmetic, options: {depth: 2}, length: 78,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: depth-6, role: gating, task: arithmetic, options: {depth: 6}, length: 78,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: depth-12, role: gating, task: arithmetic, options: {depth: 12}, length: 78,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  # The same depths with filler between the statements, and then more statements than in training.
  - {name: spaced-2, role: reported, task: arithmetic, options: {depth: 2}, length: 104,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: spaced-6, role: reported, task: arithmetic, options: {depth: 6}, length: 104,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: spaced-12, role: reported, task: arithmetic, options: {depth: 12}, length: 104,
     prize_bits: 2.81, books: 128, weights_of: arithmetic}
  - {name: longer, role: reported, task: arithmetic, options: {depth: 12, statements: 39},
     length: 117, prize_bits: 2.81, books: 128, weights_of: arithmetic}

  - name: substitution
    description: Rewrite symbols by rules whose order matters.
    task: substitution
    options: {fewest: 2, depth: 12}
    length: 104
    prize_bits: 2.81
    start_from: arithmetic
    recipe: {steps: 350, start_length: 26, check_every: 25}

  - name: constraints
    description: Propagate values through constraints that do not say which side is unknown.
    task: constraints
    options: {fewest: 2, depth: 12}
    length: 104
    prize_bits: 2.81
    start_from: arithmetic
    recipe: {steps: 500, start_length: 26, check_every: 25}

  - name: accumulator
    description: Revise registers in place, 6 to 20 times each.
    task: accumulator
    options: {fewest: 6, depth: 20, statements: 42}
    length: 126
    prize_bits: 2.81
    start_from: arithmetic
    recipe: {steps: 600, start_length: 44, min_batch: 8, check_every: 25}
  - {name: revised-20, role: reported, task: accumulator, options: {depth: 20, statements: 42},
     length: 126, prize_bits: 2.81, books: 128, weights_of: accumulator}

name: mqar
description: Multi-query associative recall, as zoology defines it.
version: 3
seeds: 1
sizes:
  - {name: 2x128, parameters: 460K, width: 128, heads: 2, layers: 2, encoder_width: 64, window: 128}

rules:
  cost_limit: null  # a book is only its pairs, so there is nothing to compress

recipe:
  steps: 4000
  batch_tokens: 2048
  min_batch: 16
  max_batch: 32
  matrix_step: 0.01
  other_step: 0.01
  momentum: 0.9
  decay: 0.2
  stop_at: 0.99
  check_books: 64
  selection_books: 256

levels:
  - name: basic
    description: "Zoology's basic example: 4 pairs in 64 tokens, from a vocabulary of 256."
    role: basic
    task: mqar
    options: {tokens: 256, pairs: 4}
    length: 64
    prize_bits: 27.93
    books: 1000
    recipe:
      steps: 1000
      batch_tokens: 1536
      max_batch: 64
      matrix_step: 0.04
      table_step: 0.1
      momentum: 0.6
      weight_decay: 0.01
      warmup_steps: 5
      decay: 0.45
      start_length: 16
      length_spread: 0.2
      grow_at: 0.5
      stop_at: 0.96
      check_every: 10
      check_books: 32
      selection_books: 128

  - name: pairs-4
    description: "From its paper: 4 pairs in 64 tokens, from a vocabulary of 8,192."
    role: reported
    task: mqar
    options: {tokens: 8192, pairs: 4, random_filler: false}
    length: 64
    prize_bits: 48.00
    books: 1000

  - name: pairs-8
    description: "From its paper: 8 pairs in 128 tokens, from a vocabulary of 8,192."
    role: reported
    task: mqar
    options: {tokens: 8192, pairs: 8, random_filler: false}
    length: 128
    prize_bits: 95.99
    books: 1000

  - name: pairs-16
    description: "From its paper: 16 pairs in 256 tokens, from a vocabulary of 8,192."
    role: reported
    task: mqar
    options: {tokens: 8192, pairs: 16, random_filler: false}
    length: 256
    prize_bits: 191.96
    books: 1000

  - name: pairs-64
    description: "From its paper: 64 pairs in 512 tokens, from a vocabulary of 8,192."
    role: reported
    task: mqar
    options: {tokens: 8192, pairs: 64, random_filler: false}
    length: 512
    prize_bits: 767.29
    books: 1000

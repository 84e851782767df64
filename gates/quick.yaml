name: quick
description: Does a memory keep facts, quote unmarked text, and hold at 16 times its training length?
version: 2
seeds: 1
sizes: [tiny]

controls:
  full-attention: full-attention
  uncompressed: uncompressed
  no-memory: no-memory

rules:
  gap_to_close: 0.6666666666666666  # of the way from the floor to 100%
  highest_floor: 0.65
  false_leak_rate: 0.0005           # for each exam, shared among its no-memory scores
  parameter_tolerance: 0.05
  cost_limit: 0.5                   # of uncompressed's notebook bytes, and of its read operations
  full_attention_limit: 32K

recipe:
  batch_tokens: 2048
  min_batch: 8
  max_batch: 32
  matrix_step: 0.025
  other_step: 0.006
  momentum: 0.9
  warmup_steps: 20
  decay: 0.3
  answer_noise: 0.3
  length_spread: 0.4
  grow_at: 0.8
  stop_at: 0.97
  check_every: 25
  check_books: 32
  selection_books: 128
  extension: 0.5
  retry_step_scale: 0.5
  retry_renewal: 0.2

levels:
  - name: copy
    description: Carry a fact from the start of the book.
    group: the article's levels
    role: basic
    task: copy
    options: {letters: 32}
    length: 64
    prize_bits: 64
    recipe: {steps: 800}

  - name: lookup
    description: Find a 64-bit fact wherever it is.
    group: the article's levels
    role: basic
    task: lookup
    options: {letters: 32}
    length: 128
    prize_bits: 64
    start_from: copy
    recipe: {steps: 600}

  - name: keyed
    description: Tell four facts apart by their keys.
    group: the article's levels
    task: keyed
    options: {facts: 4, letters: 8}
    length: 128
    prize_bits: 16
    start_from: lookup
    recipe: {steps: 1000}

  - name: long
    description: Find the fact in a book of several windows.
    group: the article's levels
    task: lookup
    options: {letters: 32}
    length: 512
    prize_bits: 64
    start_from: lookup
    recipe: {steps: 400, start_length: 256}

  - name: long-x16
    description: The same weights, on books 16 times as long.
    group: the article's levels
    task: lookup
    options: {letters: 32}
    length: 8K
    prize_bits: 64
    books: 64
    weights_of: long

  - name: quote
    description: Quote any part of a book in which nothing is marked.
    task: quote
    options: {symbols: 16, cue: 5, letters: 4, questions: 8}
    length: 256
    prize_bits: 16
    books: 128
    capacity: 16K
    recipe:
      steps: 600
      start_length: 16
      grow_at: 0.7
      mix: 0.25
      answer_noise: 0
      other_step: 0.02
      decay: 0.6
      stop_at: 0.99
      check_books: 16
      selection_books: 64

  - name: quote-x16
    description: The same weights, on books 16 times as long.
    task: quote
    options: {symbols: 16, cue: 5, letters: 4, questions: 8}
    length: 4K
    prize_bits: 16
    books: 64
    weights_of: quote
    costed: true

name: recall
description: Does a layer keep more than the standard ones do, with no more state?
version: 1
seeds: 1
sizes: [tiny]

controls: {uncompressed: null}
baselines: [sliding-window, linear-attention, retnet, gla, mamba2, deltanet, gated-deltanet, hybrid]
rules: {cost_limit: null}

recipe:
  steps: 300
  batch_tokens: 1536
  matrix_step: 0.03
  other_step: 0.02
  momentum: 0.8
  warmup_steps: 10
  decay: 0.5
  answer_noise: 0
  length_spread: 0.2
  grow_at: 0.7
  extension: 0
  races: false
  check_books: 16
  selection_books: 32

levels:
  - name: pairs
    description: Recall 4 pairs in a book of 16 tokens.
    role: basic
    task: noisy-recall
    options: {keys: 4}
    length: 16
    books: 128
    recipe: {races: true}

  - name: quote
    description: Quote any part of a book in which nothing is marked.
    role: reported
    task: quote
    options: {symbols: 16, cue: 3, letters: 4, questions: 4}
    length: 96
    books: 128
    capacity: 2K
    recipe: {steps: 450, start_length: 12, mix: 0.25, matrix_step: 0.025, momentum: 0.9, stop_at: 0.99, max_batch: 48,
      races: true}

  - name: fuzzy
    description: Recall values by keys, each of one to three tokens.
    role: skill
    task: fuzzy-recall
    length: 64
    books: 128
    recipe: {max_batch: 16}

  - name: noisy
    description: Recall 16 pairs that stand among noise.
    role: skill
    task: noisy-recall
    length: 96
    books: 128

  - name: selective
    description: Copy 16 tokens in order from among blanks.
    role: skill
    task: selective-copy
    length: 48
    books: 128
    recipe: {max_batch: 24}

  - name: several
    description: Give all three values of a key, in order.
    role: skill
    task: several-values
    length: 48
    books: 128

  - name: latest
    description: Give the last of a key's three values.
    role: skill
    task: latest-value
    length: 64
    books: 128

  - name: counting
    description: Name the commonest symbol.
    role: skill
    task: counting
    length: 64
    books: 256

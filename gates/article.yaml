name: article
description: The memory article's experiments, cut down to the tiny size and books of 512 tokens.
version: 1
seeds: 1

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
    role: basic
    task: copy
    options: {letters: 32}
    length: 64
    prize_bits: 64
    recipe: {steps: 800}

  - name: lookup
    description: Find a 64-bit fact wherever it is.
    role: basic
    task: lookup
    options: {letters: 32}
    length: 128
    prize_bits: 64
    start_from: copy
    recipe: {steps: 600}

  - name: long
    description: Find the fact in a book of several windows.
    task: lookup
    options: {letters: 32}
    length: 512
    prize_bits: 64
    start_from: lookup
    recipe: {steps: 400, start_length: 256}

  - name: long-2k
    description: Find the fact in a book of 2,048 tokens.
    task: lookup
    options: {letters: 32}
    length: 2K
    prize_bits: 64
    books: 64
    start_from: long
    recipe: {steps: 150, start_length: 2K, min_batch: 4, check_every: 100, check_books: 16,
      selection_books: 32}

  - name: far-copy
    description: Carry a fact from the start of a book of several windows.
    task: copy
    options: {letters: 32}
    length: 512
    prize_bits: 64
    start_from: copy
    recipe: {steps: 400, start_length: 128}

  - name: chain
    description: Follow four facts, each of which names the next, from the lookup's weights.
    task: chain
    options: {hops: 4, chains: 2, letters: 4, answer: path}
    length: 128
    prize_bits: 31
    start_from: lookup
    recipe: {steps: 1200, answer_noise: 0}

  - name: chain-cold
    description: The same chain, from scratch.
    role: reported
    task: chain
    options: {hops: 4, chains: 2, letters: 4, answer: path}
    length: 128
    prize_bits: 31
    recipe: {steps: 1200, answer_noise: 0}

  - name: chain-long
    description: The same chain in a book of several windows.
    task: chain
    options: {hops: 4, chains: 2, letters: 4, answer: path}
    length: 512
    prize_bits: 31
    start_from: chain
    recipe: {steps: 400, start_length: 256, answer_noise: 0}

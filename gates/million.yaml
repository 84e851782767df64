name: million
description: Trained on books of at most 2K tokens, does a memory still answer at a million?
version: 1
seeds: 1
sizes: [tiny]

levels:
  - name: copy
    description: Carry a fact from the start of the book.
    role: basic
    task: copy
    options: {letters: 32}
    length: 64
    prize_bits: 64
    recipe: {steps: 800, other_step: 0.02, momentum: 0.8, weight_decay: 0.002, answer_noise: 0.5}

  - name: lookup
    description: Find a 64-bit fact wherever it is.
    role: basic
    task: lookup
    options: {letters: 32}
    length: 128
    prize_bits: 64
    start_from: copy
    recipe: {steps: 600}

  - name: keyed
    description: Tell four facts apart by their keys.
    task: keyed
    options: {facts: 4, letters: 8}
    length: 1K
    prize_bits: 16
    books: 64
    start_from: lookup
    recipe: {steps: 1500, min_batch: 4, start_length: 64, check_every: 50, check_books: 16,
      selection_books: 64, stop_at: 0.98}

  - name: lookup-2k
    description: Find the 64-bit fact in a book of two dozen windows.
    task: lookup
    options: {letters: 32}
    length: 2K
    prize_bits: 64
    books: 64
    start_from: lookup
    recipe: {steps: 450, min_batch: 2, batch_tokens: 4K, start_length: 512, check_every: 100,
      check_books: 16, selection_books: 32}

  - name: keyed-1m
    description: The weights of keyed, on books of a million tokens with four questions each.
    task: keyed
    options: {facts: 4, letters: 8}
    length: 1M
    prize_bits: 16
    books: 16
    weights_of: keyed

  - name: lookup-1m
    description: The weights of lookup-2k, on books of a million tokens.
    task: lookup
    options: {letters: 32}
    length: 1M
    prize_bits: 64
    books: 64
    weights_of: lookup-2k

name: million
description: Trained on books of at most 2K tokens, does a memory still answer at a million?
version: 1
seeds: 1
sizes: [tiny]

recipe:
  batch_tokens: 2048
  min_batch: 8
  max_batch: 32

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

  - name: keyed
    description: Tell four facts apart by their keys.
    task: keyed
    options: {facts: 4, letters: 8}
    length: 128
    prize_bits: 16
    start_from: lookup
    recipe: {steps: 1000}

  - name: keyed-1k
    description: The same, in a book of a dozen windows.
    task: keyed
    options: {facts: 4, letters: 8}
    length: 1K
    prize_bits: 16
    books: 64
    start_from: keyed
    recipe: {steps: 400, start_length: 256, min_batch: 4, stop_at: 0.99, check_every: 50}

  - name: lookups-1k
    description: Four 64-bit facts in each book, each asked for by its key.
    task: keyed
    options: {facts: 4, letters: 32}
    length: 1K
    prize_bits: 64
    books: 64
    start_from: keyed
    recipe: {steps: 800, start_length: 256, min_batch: 4, stop_at: 0.99, check_every: 50}
  - {name: k16, task: keyed, options: {facts: 4, letters: 16}, length: 128, prize_bits: 32, recipe: {steps: 600, start_length: 128}}
  - {name: k32, task: keyed, options: {facts: 3, letters: 32}, length: 128, prize_bits: 64, recipe: {steps: 600, start_length: 128}}

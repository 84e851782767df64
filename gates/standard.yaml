name: standard
description: The memory article's whole ladder, for a GPU. Its verdict speaks for the sizes examined.
version: 1
seeds: 3
sizes: []  # any; tiny unless --size says otherwise

rules:
  gap_to_close: 0.6666666666666666
  highest_floor: 0.65
  false_leak_rate: 0.0005
  parameter_tolerance: 0.05
  cost_limit: 0.5
  full_attention_limit: 32K

recipe:
  steps: 3000
  batch_tokens: 32K
  min_batch: 4
  max_batch: 32
  warmup_steps: 50
  check_every: 50

levels:
  - name: learns
    description: Carry four letters from the start of the book.
    role: basic
    task: copy
    options: {letters: 4}
    length: 64
    prize_bits: 8
    recipe: {steps: 1000}

  - name: whole-fact
    description: Find a 64-bit fact wherever it is, and carry all of it.
    role: basic
    task: lookup
    options: {letters: 32}
    length: 256
    prize_bits: 64

  - name: decoy
    description: Ignore a look-alike with the same key, behind another marker.
    task: lookup
    options: {letters: 32, decoy: true}
    length: 512
    prize_bits: 64
    start_from: whole-fact

  - name: keyed-8
    description: Tell eight facts apart by their keys.
    task: keyed
    options: {facts: 8, letters: 8}
    length: 512
    prize_bits: 16
    start_from: whole-fact
    recipe: {steps: 5000}

  - name: reach-1k
    description: Find the fact among 1,024 tokens.
    task: lookup
    options: {letters: 32}
    length: 1K
    prize_bits: 64
    start_from: whole-fact
    recipe: {start_length: 512}

  - name: reach-2k
    description: Find the fact among 2,048 tokens.
    task: lookup
    options: {letters: 32}
    length: 2K
    prize_bits: 64
    start_from: reach-1k
    recipe: {start_length: 2K}

  - name: chain
    description: Follow four facts, each of which names the next, and give each value.
    task: chain
    options: {hops: 4, chains: 2, letters: 8, answer: path}
    length: 1K
    prize_bits: 63
    start_from: reach-1k
    recipe: {steps: 7000, answer_noise: 0}  # a wrong letter would name the wrong fact

  - name: parallel-chain
    description: Give only the second fact of a chain, among four that run on past it.
    role: reported
    task: chain
    options: {hops: 2, chains: 4, run_on: 4, letters: 8, answer: end}
    length: 1K
    prize_bits: 15.91
    start_from: keyed-8
    recipe: {steps: 7000}

  - name: text
    description: Find the fact in filler that is made of recurring words.
    task: lookup
    options: {letters: 32, filler: text}
    length: 1K
    prize_bits: 64
    start_from: reach-1k
    recipe: {start_length: 512}

  - name: stage-8k
    description: A short stage on books of 8K tokens.
    role: reported
    task: lookup
    options: {letters: 32}
    length: 8K
    prize_bits: 64
    books: 128
    start_from: reach-2k
    recipe: {steps: 500, start_length: 8K, check_books: 16, selection_books: 64}

  - name: stage-16k
    description: A short stage on books of 16K tokens.
    role: reported
    task: lookup
    options: {letters: 32}
    length: 16K
    prize_bits: 64
    books: 128
    start_from: stage-8k
    recipe: {steps: 500, start_length: 16K, check_books: 16, selection_books: 64}

  - name: holds-128k
    description: The same weights, on books of 128K tokens.
    task: lookup
    options: {letters: 32}
    length: 128K
    prize_bits: 64
    books: 64
    weights_of: stage-16k

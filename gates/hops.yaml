name: hops
description: Is a chain of facts really followed, among shuffled chains that run on past it?
version: 1
seeds: 1
sizes: [tiny]

controls:
  full-attention: guided-attention
  read-once: read-once
  uncompressed: null
  no-memory: no-memory

rules:
  baseline: read-once
  cost_limit: null  # a book is almost all facts

recipe:
  batch_tokens: 1536
  max_batch: 64
  matrix_step: 0.012
  table_step: 0.02
  decay: 0.5
  answer_noise: 0
  length_spread: 0.1
  check_every: 50

levels:
  - name: one-hop
    description: Give the value of any of 12 facts.
    role: basic
    task: hops
    options: {hops: 1, chains: 4, run_on: 8}
    length: 96
    prize_bits: 5.98
    recipe: {steps: 500, start_length: 16, matrix_step: 0.025, other_step: 0.02, table_step: 0.05,
      momentum: 0.8, weight_decay: 0.002}

  - name: up-to-two
    description: Take one hop or two, as the question says.
    task: hops
    options: {fewest: 1, hops: 2, chains: 4, run_on: 4}
    length: 96
    prize_bits: 5.98
    start_from: one-hop
    recipe: {steps: 1000, start_length: 24}
  - {name: two-hops, task: hops, options: {hops: 2, chains: 4, run_on: 4}, length: 96,
     prize_bits: 5.98, weights_of: up-to-two}

  - name: up-to-three
    description: Take up to three hops.
    role: reported
    task: hops
    options: {fewest: 1, hops: 3, chains: 4, run_on: 4}
    length: 124
    prize_bits: 5.98
    start_from: up-to-two
    recipe: {steps: 1500, start_length: 56}
  - {name: three-hops, role: reported, task: hops, options: {hops: 3, chains: 4, run_on: 4},
     length: 124, prize_bits: 5.98, weights_of: up-to-three}

  - name: up-to-four
    description: Take up to four hops.
    role: reported
    task: hops
    options: {fewest: 1, hops: 4, chains: 4, run_on: 2}
    length: 128
    prize_bits: 5.98
    start_from: up-to-three
    recipe: {steps: 1500, start_length: 70, length_spread: 0}
  - {name: four-hops, role: reported, task: hops, options: {hops: 4, chains: 4, run_on: 2},
     length: 128, prize_bits: 5.98, weights_of: up-to-four}

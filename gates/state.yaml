name: state
description: Does a model keep a running state, at 16 times its training length?
version: 1
seeds: 1
sizes:
  - {name: 3x64, parameters: 200K, width: 64, heads: 2, layers: 3, encoder_width: 64, window: 32}

controls:
  full-attention: full-attention
  written-state: written-state
  uncompressed: null
  no-memory: current-token

rules:
  baseline: full-attention
  cost_limit: null

recipe:
  batch_tokens: 1024
  min_batch: 32
  max_batch: 512
  matrix_step: 0.03
  other_step: 0.03
  table_step: 0.05
  momentum: 0.8
  weight_decay: 0.002
  decay: 0.7
  start_length: 2
  length_spread: 0
  grow_at: 0.7
  stop_at: 0.97
  check_books: 128
  selection_books: 256

levels:
  - name: mod7
    description: Keep a running sum modulo 7.
    role: basic
    task: sum
    options: {modulus: 7}
    length: 8
    prize_bits: 2.81
    recipe: {steps: 500}
  - {name: mod7-x4, role: gating, task: sum, options: {modulus: 7}, length: 32,
     prize_bits: 2.81, books: 256, weights_of: mod7}
  - {name: mod7-x16, role: gating, task: sum, options: {modulus: 7}, length: 128,
     prize_bits: 2.81, books: 256, weights_of: mod7}
  - {name: mod7-x64, role: reported, task: sum, options: {modulus: 7}, length: 512,
     prize_bits: 2.81, books: 128, weights_of: mod7}

  - name: mod37
    description: Keep a running sum modulo 37.
    task: sum
    options: {modulus: 37}
    length: 8
    prize_bits: 5.21
    recipe: {steps: 600}
  - {name: mod37-x4, role: gating, task: sum, options: {modulus: 37}, length: 32,
     prize_bits: 5.21, books: 256, weights_of: mod37}
  - {name: mod37-x16, role: gating, task: sum, options: {modulus: 37}, length: 128,
     prize_bits: 5.21, books: 256, weights_of: mod37}
  - {name: mod37-x64, role: reported, task: sum, options: {modulus: 37}, length: 512,
     prize_bits: 5.21, books: 128, weights_of: mod37}

  - name: s5
    description: Compose permutations of five items.
    task: permutations
    options: {items: 5}
    length: 8
    prize_bits: 6.91
    recipe: {steps: 2000}
  - {name: s5-x4, role: gating, task: permutations, options: {items: 5}, length: 32,
     prize_bits: 6.91, books: 256, weights_of: s5}
  - {name: s5-x16, role: gating, task: permutations, options: {items: 5}, length: 128,
     prize_bits: 6.91, books: 256, weights_of: s5}
  - {name: s5-x64, role: reported, task: permutations, options: {items: 5}, length: 512,
     prize_bits: 6.91, books: 128, weights_of: s5}

  - name: mod97
    description: Keep a running sum modulo 97.
    role: reported
    task: sum
    options: {modulus: 97}
    length: 8
    prize_bits: 6.6
    recipe: {steps: 1000}
  - {name: mod97-x4, role: reported, task: sum, options: {modulus: 97}, length: 32,
     prize_bits: 6.6, books: 256, weights_of: mod97}
  - {name: mod97-x16, role: reported, task: sum, options: {modulus: 97}, length: 128,
     prize_bits: 6.6, books: 256, weights_of: mod97}
  - {name: mod97-x64, role: reported, task: sum, options: {modulus: 97}, length: 512,
     prize_bits: 6.6, books: 128, weights_of: mod97}

  - name: graph
    description: Walk a graph of 32 nodes by the labels of its edges.
    role: reported
    task: graph
    options: {nodes: 32, edges: 4}
    length: 8
    prize_bits: 5
    recipe: {steps: 400}
  - {name: graph-x4, role: reported, task: graph, options: {nodes: 32, edges: 4}, length: 32,
     prize_bits: 5, books: 256, weights_of: graph}
  - {name: graph-x16, role: reported, task: graph, options: {nodes: 32, edges: 4}, length: 128,
     prize_bits: 5, books: 256, weights_of: graph}
  - {name: graph-x64, role: reported, task: graph, options: {nodes: 32, edges: 4}, length: 512,
     prize_bits: 5, books: 128, weights_of: graph}

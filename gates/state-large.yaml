name: state-large
description: Harder state tracking for a GPU, with 8 layers and 3 seeds.
version: 1
seeds: 3
sizes:
  - {name: 8x256, parameters: 8M, width: 256, heads: 4, layers: 8, encoder_width: 256, window: 32,
     step_scale: 0.5}

controls:
  full-attention: full-attention
  written-state: written-state
  uncompressed: null
  no-memory: current-token

rules:
  baseline: full-attention
  cost_limit: null

recipe:
  batch_tokens: 8K
  min_batch: 32
  max_batch: 4096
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
  - name: mod97
    description: Keep a running sum modulo 97.
    role: basic
    task: sum
    options: {modulus: 97}
    length: 32
    prize_bits: 6.6
    recipe: {steps: 2000}
  - {name: mod97-x4, role: gating, task: sum, options: {modulus: 97}, length: 128,
     prize_bits: 6.6, books: 256, weights_of: mod97}
  - {name: mod97-x16, role: gating, task: sum, options: {modulus: 97}, length: 512,
     prize_bits: 6.6, books: 256, weights_of: mod97}
  - {name: mod97-x64, role: reported, task: sum, options: {modulus: 97}, length: 2048,
     prize_bits: 6.6, books: 128, weights_of: mod97}

  - name: s5
    description: Compose permutations of five items.
    task: permutations
    options: {items: 5}
    length: 32
    prize_bits: 6.91
    recipe: {steps: 3000}
  - {name: s5-x4, role: gating, task: permutations, options: {items: 5}, length: 128,
     prize_bits: 6.91, books: 256, weights_of: s5}
  - {name: s5-x16, role: gating, task: permutations, options: {items: 5}, length: 512,
     prize_bits: 6.91, books: 256, weights_of: s5}
  - {name: s5-x64, role: reported, task: permutations, options: {items: 5}, length: 2048,
     prize_bits: 6.91, books: 128, weights_of: s5}

  - name: graph
    description: Walk a graph of 512 nodes by the labels of its edges.
    task: graph
    options: {nodes: 512, edges: 8}
    length: 32
    prize_bits: 9
    recipe: {steps: 3000}
  - {name: graph-x4, role: gating, task: graph, options: {nodes: 512, edges: 8}, length: 128,
     prize_bits: 9, books: 256, weights_of: graph}
  - {name: graph-x16, role: gating, task: graph, options: {nodes: 512, edges: 8}, length: 512,
     prize_bits: 9, books: 256, weights_of: graph}
  - {name: graph-x64, role: reported, task: graph, options: {nodes: 512, edges: 8}, length: 2048,
     prize_bits: 9, books: 128, weights_of: graph}

  - name: s6
    description: Compose permutations of six items.
    role: reported
    task: permutations
    options: {items: 6}
    length: 32
    prize_bits: 9.49
    recipe: {steps: 8000}
  - {name: s6-x4, role: reported, task: permutations, options: {items: 6}, length: 128,
     prize_bits: 9.49, books: 256, weights_of: s6}
  - {name: s6-x16, role: reported, task: permutations, options: {items: 6}, length: 512,
     prize_bits: 9.49, books: 256, weights_of: s6}
  - {name: s6-x64, role: reported, task: permutations, options: {items: 6}, length: 2048,
     prize_bits: 9.49, books: 128, weights_of: s6}

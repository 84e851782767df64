name: prose
description: Are facts found in real prose, and is the prose itself kept? It needs --corpus.
version: 2
seeds: 1
sizes: [tiny]

recipe:
  min_batch: 4
  max_batch: 64
  matrix_step: 0.015
  table_step: 0.02
  length_spread: 0.2
  check_every: 50

levels:
  - name: lookup
    description: Find the one planted sentence.
    role: basic
    task: prose
    options: {names: 1}
    length: 128
    prize_bits: 18
    recipe: {steps: 500, matrix_step: 0.025}

  # A name that is far from its value is bound to it only after a near one has been.
  - name: terse
    description: Tell four names apart, each right before its value.
    role: reported
    task: prose
    options: {names: 4, sentence: "for {name} {value}."}
    length: 80
    prize_bits: 18
    start_from: lookup
    recipe: {steps: 700, batch_tokens: 1536, matrix_step: 0.025, answer_noise: 0.7, start_length: 34}

  - name: short
    description: The same, with a word between them.
    role: reported
    task: prose
    options: {names: 4, sentence: "for {name} is {value}."}
    length: 96
    prize_bits: 18
    start_from: terse
    recipe: {steps: 900, batch_tokens: 1536, matrix_step: 0.025, answer_noise: 0.7, start_length: 42}

  - name: keyed
    description: Tell four planted sentences apart by their names.
    task: prose
    options: {names: 4}
    length: 512
    prize_bits: 18
    books: 128
    start_from: short
    recipe: {steps: 1100, matrix_step: 0.02, decay: 0.5, answer_noise: 0.5, start_length: 64}

  - name: keyed-128k
    description: The same weights, on passages of 128K tokens.
    task: prose
    options: {names: 4}
    length: 128K
    prize_bits: 18
    books: 32
    weights_of: keyed

  - name: latest
    description: Give the later of the two values of each of three names.
    role: reported
    task: prose
    options: {names: 3, versions: 2}
    length: 256
    prize_bits: 18
    start_from: keyed
    recipe: {steps: 500, start_length: 128}

  - name: next-token
    description: Go on with the text, where only the book tells what comes.
    role: reported
    task: next-token
    options: {window: 24, cue: 4, characters: 3}
    length: 256
    prize_bits: 24
    books: 1024
    start_from: keyed
    recipe: {steps: 600, matrix_step: 0.025, answer_noise: 0, start_length: 128}

  - name: quote
    description: Quote any part of the text itself.
    task: prose-quote
    options: {cue: 16, letters: 8, questions: 8}
    length: 512
    books: 128
    recipe: {steps: 700, start_length: 32, grow_at: 0.7, mix: 0.25, answer_noise: 0, matrix_step: 0.025,
      other_step: 0.02, decay: 0.6, stop_at: 0.99, max_batch: 8, check_books: 16, selection_books: 32}

  - name: quote-128k
    description: The same weights, on passages of 128K tokens.
    task: prose-quote
    options: {cue: 16, letters: 8, questions: 16}
    length: 128K
    books: 16
    weights_of: quote
    costed: true

  - name: language
    description: Predict each next token, with the earlier text in the notebook.
    role: reported
    task: language
    options: {window: 128, lead: 16, cue: 4}
    length: 640
    books: 1024
    start_from: quote
    recipe: {steps: 800, min_batch: 6, start_length: 640, length_spread: 0.4, decay: 0.6, check_every: 200,
      check_books: 8, selection_books: 16}

name: text
description: Quoting and language modelling, on passages short enough for a state of fixed size.
sizes: [tiny]
rules: {cost_limit: null}

recipe: {other_step: 0.02, answer_noise: 0, decay: 0.5, warmup_steps: 10, extension: 0, races: false,
  check_books: 16, selection_books: 16}

levels:
  - name: quote
    role: basic
    task: prose-quote
    options: {cue: 8, letters: 8, questions: 6}
    length: 128
    recipe: {steps: 350, start_length: 32, grow_at: 0.7, mix: 0.25, max_batch: 10, stop_at: 0.99}

  - name: language
    role: reported
    task: language
    options: {window: 48, lead: 8, cue: 4}
    length: 176
    books: 2048
    start_from: quote
    recipe: {steps: 250, matrix_step: 0.015, start_length: 176, check_every: 250}

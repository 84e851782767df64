name: text
description: Quoting and language modelling, on passages short enough for a state of fixed size.
sizes: [tiny]
rules: {cost_limit: null}

recipe: {other_step: 0.02, answer_noise: 0, decay: 0.5, warmup_steps: 10, extension: 0, races: false,
  length_spread: 0.2, check_books: 16, selection_books: 16}

levels:
  - name: quote
    role: basic
    task: prose-quote
    options: {cue: 4, letters: 4, questions: 4}
    length: 96
    recipe: {steps: 400, start_length: 12, grow_at: 0.7, mix: 0.25, max_batch: 48, batch_tokens: 1536,
      stop_at: 0.99}

  - name: language
    role: reported
    task: language
    options: {window: 32, lead: 8, cue: 4}
    length: 128
    books: 2048
    start_from: quote
    recipe: {steps: 200, matrix_step: 0.015, start_length: 128, check_every: 200}

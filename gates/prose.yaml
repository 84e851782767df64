name: prose
sizes: [tiny]
recipe: {batch_tokens: 2048, min_batch: 4, max_batch: 32, momentum: 0.8, other_step: 0.02, table_step: 0.05, weight_decay: 0.002, check_every: 50}
levels:
  - {name: lookup, role: basic, task: prose, options: {names: 1}, length: 128, prize_bits: 18, recipe: {steps: 500}}
  - {name: keyed, task: prose, options: {names: 4}, length: 256, prize_bits: 18, recipe: {steps: 1000, start_length: 64, length_spread: 0.1}}
  - {name: keyed-1k, task: prose, options: {names: 4}, length: 1K, prize_bits: 18, recipe: {steps: 400, start_length: 512}}
  - {name: latest, task: prose, options: {names: 2, versions: 2}, length: 128, prize_bits: 18, recipe: {steps: 600}}
  - {name: next-token, role: reported, task: next-token, length: 128, prize_bits: 24, recipe: {steps: 600, answer_noise: 0}}
  - {name: k1, task: prose, options: {names: 3, letters: 1}, length: 72, prize_bits: 3, recipe: {steps: 600, start_length: 72, length_spread: 0}}
  - {name: k2, task: prose, options: {names: 4, letters: 2, sentence: "So {name}: {value}."}, length: 56, prize_bits: 6, recipe: {steps: 600, start_length: 26, length_spread: 0.1}}
  - {name: k3, task: prose, options: {names: 4, letters: 3, sentence: "for {name} {value}."}, length: 64, prize_bits: 9, recipe: {steps: 600, start_length: 27, length_spread: 0.1, max_batch: 64, batch_tokens: 1536}}
  - {name: k4, task: prose, options: {names: 4, letters: 3, sentence: "for {name} is {value}."}, length: 72, prize_bits: 9, recipe: {steps: 600, start_length: 36, length_spread: 0.1, max_batch: 64, batch_tokens: 1536}}
  - {name: k5, task: prose, options: {names: 4, letters: 6}, length: 128, prize_bits: 18, recipe: {steps: 600, start_length: 64, length_spread: 0.1}}

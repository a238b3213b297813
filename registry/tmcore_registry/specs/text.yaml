name: text
description: Classes from texts, in a table, a folder or lines of label, tab and text.
seed: 1
epochs: 40
max_examples: 500000
validation: 0.1
members:
  - name: words
    encoder: {type: word-ngrams, longest: 2, features: 3000}
    learner: {type: tsetlin, clauses: 600, T: 2000, s: 20, max_literals: 6, balanced: true}
  - name: characters
    encoder: {type: character-ngrams, longest: 5, features: 3000}
    learner: {type: tsetlin, clauses: 1000, T: 1000, s: 20, max_literals: 8, balanced: true}
  - name: shapes
    encoder: {type: character-ngrams, longest: 4, features: 3000, mask_digits: true}
    learner: {type: tsetlin, clauses: 1000, T: 1000, s: 20, max_literals: 8, balanced: true}

name: table
description: Classes from the rows of a table, with --data FILE --target COLUMN.
seed: 1
epochs: 40
max_examples: 2000000
validation: 0.1
members:
  - name: fine
    encoder: {type: table, cuts: quantile, levels: 24}
    learner: {type: tsetlin, clauses: 500, T: 1000, s: 4, balanced: true}
  - name: even
    encoder: {type: table, cuts: even, levels: 16}
    learner: {type: tsetlin, clauses: 500, T: 1000, s: 2, balanced: true}
  - name: coarse
    encoder: {type: table, cuts: quantile, levels: 8}
    learner: {type: tsetlin, clauses: 500, T: 1000, s: 8, balanced: true}

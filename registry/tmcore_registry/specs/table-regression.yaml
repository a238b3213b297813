name: table-regression
description: A number from the rows of a table, with --data FILE --target COLUMN.
task: regression
seed: 1
epochs: 150
max_examples: 1000000
members:
  - name: fine
    encoder: {type: table, cuts: quantile, levels: 24}
    learner: {type: tsetlin, clauses: 2000, T: 20000, s: 2.5}
  - name: even
    encoder: {type: table, cuts: even, levels: 24}
    learner: {type: tsetlin, clauses: 2000, T: 20000, s: 4}
  - name: supervised
    encoder: {type: table, cuts: supervised, levels: 12}
    learner: {type: tsetlin, clauses: 2000, T: 20000, s: 3, max_literals: 4}
  - name: coarse
    encoder: {type: table, cuts: quantile, levels: 10}
    learner: {type: tsetlin, clauses: 2000, T: 10000, s: 8}
  - name: linear
    encoder: table-numbers
    learner: {type: xcsf, condition: hyperrectangle, prediction: nlms, pop_size: 300, trials: 10000}

# The Tsetlin clauses' weights are refitted by gradient descent; the result also gives the plain sum's accuracy.
name: fashion-mnist-best
description: The most accurate Fashion-MNIST team, with Fuzzy-Pattern machines and jointly refitted weights.
data: fashion-mnist
seed: 1
epochs: 3
validation: 0.04
augment: {mirror: true, shift: 1, copies: 3, predict: 6}
members:
  - name: fuzzy-shifted
    encoder: {type: filter-bank, pool: 2}
    learner: &fuzzy
      type: fuzzy-pattern
      variant: tsetlin.jl
      clauses: 200
      T: 1128
      s: 1000
      max_literals: 1000
      tolerance: 800
      include_at: 240
    augment: {mirror: true, shift: 1, copies: 12, predict: 6}
    epochs: 100
  - name: fuzzy-turned
    encoder: {type: filter-bank, diagonals: true}
    learner: *fuzzy
    augment: {mirror: true, zoom: 0.1, rotate: 6, copies: 8, predict: 6}
    epochs: 100
  - name: filters-3x3
    encoder: {type: learned-filters, side: 3, window: 2, stride: 1, pooling: max, quantiles: [0.8], colors: 6,
              contrast_floor: 3, whitening: 0.1}
    learner: &patches {type: tsetlin, clauses: 4000, T: 8000, s: 5, patch: 1}
  - name: filters-5x5
    encoder: {type: learned-filters, side: 5, window: 2, stride: 1, quantiles: [0.8], colors: 6, seed: 1}
    learner: *patches
  - name: bank-2x2
    encoder: filter-bank
    learner: {<<: *patches, patch: 2}
  - name: bank-3x3
    encoder: {type: filter-bank, pool: 2}
    learner: {<<: *patches, patch: 3}
  - name: bank-whole
    encoder: {type: filter-bank, pool: 2}
    learner: {type: tsetlin, clauses: 4000, T: 2000, s: 10}
  - specialization: gradient-cells
    encoder: {window: 2, stride: 1, colors: 8}
    learner: {<<: *patches, patch: 2, max_literals: 32}
  - specialization: hog
    encoder: {size: 32}
    learner: {clauses: 2000, T: 1000, s: 5, weighted: true}
combiner: {type: joint, copies: 8, passes: 3, rate: 200, dropout: 0.4, memory: 4}

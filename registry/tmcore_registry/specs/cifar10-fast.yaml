# The clauses' weights are refitted by gradient descent; the result also gives the plain sum's accuracy.
name: cifar10-fast
description: CIFAR-10 in a few minutes, with learned filters and jointly refitted weights.
data: cifar10
seed: 1
epochs: 2
augment: {mirror: true, shift: 2, copies: 4, predict: 4}
members:
  - name: filters-4x4
    specialization: learned-filters
    learner: {clauses: 3000}
  - name: filters-3x3
    specialization: learned-filters
    encoder: {side: 3, window: 4, quantiles: [0.5, 0.85], seed: 1}
    learner: {clauses: 3000}
  - specialization: gradient-cells
    learner: {clauses: 3000}
combiner: {type: joint, passes: 2, rate: 300}

# The clauses' weights are refitted by gradient descent; the result also gives the plain sum's accuracy.
name: cifar10-best
description: The most accurate CIFAR-10 team, with learned filters and jointly refitted weights.
data: cifar10
seed: 1
epochs: 4
augment: {mirror: true, shift: 2, copies: 4, predict: 6}
members:
  - name: filters-4x4
    specialization: learned-filters
    encoder: {filters: 64}
    learner: {clauses: 6000}
  - name: filters-3x3
    specialization: learned-filters
    encoder: {side: 3, window: 4, quantiles: [0.5, 0.85], seed: 1}
    learner: {clauses: 6000}
  - name: filters-5x5
    specialization: learned-filters
    encoder: {side: 5, filters: 64, quantiles: [0.8], seed: 2}
    learner: {clauses: 6000}
  - name: filters-6x6
    specialization: learned-filters
    encoder: {side: 6, pooling: max, whitening: 0.1, seed: 3}
    learner: {clauses: 4000}
  - name: filters-fine
    specialization: learned-filters
    encoder: {window: 2, stride: 1, quantiles: [0.75], seed: 4}
    learner: {clauses: 4000}
  - name: filters-wide
    specialization: learned-filters
    encoder: {side: 3, window: 7, quantiles: [0.4, 0.7, 0.9], seed: 5}
    learner: {clauses: 4000}
  - name: filter-pairs
    specialization: learned-filters
    encoder: {window: 4, stride: 3, quantiles: [0.75], seed: 6}
    learner: {clauses: 4000, patch: 2}
  - specialization: gradient-cells
    learner: {clauses: 6000}
  - name: gradients-fine
    specialization: gradient-cells
    encoder: {window: 2, bins: 12}
    learner: {clauses: 4000, patch: 3}
  - specialization: thermometers-4x4
    learner: {clauses: 2000, s: 5}
combiner: {type: joint, copies: 10, passes: 2, rate: 300, memory: 4}

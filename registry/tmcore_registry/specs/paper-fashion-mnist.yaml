# T grows with the clauses, which is inferred from the paper's CIFAR-10 settings.
name: paper-fashion-mnist
description: The Fashion-MNIST team of the TM Composites paper (Granmo, 2023).
data: fashion-mnist
seed: 1
epochs: 100
members:
  - specialization: threshold-10x10
    learner: {clauses: 8000}
  - specialization: thermometers-3x3
    learner: {clauses: 8000}
  - specialization: thermometers-4x4
    learner: {clauses: 8000}
  - specialization: hog
    learner: {clauses: 8000}
normalizer: range
combiner: sum

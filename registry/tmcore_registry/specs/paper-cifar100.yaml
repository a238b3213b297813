# Its automata alone take about 22 GB of memory; the spec cifar100 fits in 8 GB.
# T grows with the clauses, which is inferred from the paper's CIFAR-10 settings.
name: paper-cifar100
description: The CIFAR-100 team of the TM Composites paper (Granmo, 2023). Needs about 31 GB of memory.
data: cifar100
seed: 1
epochs: 100
members:
  - specialization: threshold-10x10
    learner: {clauses: 16000}
  - specialization: thermometers-3x3
    learner: {clauses: 16000}
  - specialization: thermometers-4x4
    learner: {clauses: 16000}
  - specialization: hog
    learner: {clauses: 16000}
normalizer: range
combiner: sum

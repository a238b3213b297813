# HoG has the fewest clauses, since each of them takes 11,664 automata.
name: cifar100
description: The paper's four specialists for CIFAR-100, cut to fit in 8 GB of memory.
data: cifar100
seed: 1
epochs: 30
members:
  - specialization: threshold-10x10
  - specialization: thermometers-3x3
    learner: {clauses: 4000}
  - specialization: thermometers-4x4
    learner: {clauses: 4000}
  - specialization: hog
    learner: {clauses: 1000}

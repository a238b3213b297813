name: images
description: Pictures of any size, from a folder with a subfolder for each class.
seed: 1
epochs: 25
max_examples: 500000
validation: 0.1
members:
  - specialization: hog
    encoder: {size: 32}
    learner: {clauses: 1000, T: 500, s: 4, weighted: true}
  - specialization: thermometers-3x3
    encoder: {size: 32}
    learner: {clauses: 1000}
  - specialization: thermometers-4x4
    encoder: {size: 32}
    learner: {clauses: 1000, T: 1500, s: 5}
  - name: threshold-5x5
    encoder: {type: adaptive-threshold, size: 32}
    learner: {type: tsetlin, clauses: 1000, T: 1200, s: 3.5, patch: 5}

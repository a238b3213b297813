# A small team for scikit-learn's 8×8 digits. It needs no download.
name: digits
data: digits
seed: 1
epochs: 15
members:
  - specialization: thermometers-3x3
    encoder: {levels: 4}
    learner: {clauses: 200}
  - specialization: thermometers-4x4
    encoder: {levels: 4}
    learner: {clauses: 200}
  - specialization: hog
    encoder: {cell: 2, block: 2, bins: 12}
    learner: {clauses: 200, T: 20}

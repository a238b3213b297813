name: digits
description: The paper's four specialists, cut down for scikit-learn's 8×8 digits. Needs no download.
data: digits
seed: 1
epochs: 20
members:
  - specialization: thermometers-3x3
    learner: {clauses: 400, T: 200}
  - specialization: thermometers-4x4
    learner: {clauses: 400, T: 200}
  - specialization: hog
    encoder: {size: 24}
    learner: {clauses: 400, T: 200, s: 4, weighted: true}
  - name: threshold-7x7
    encoder: {type: adaptive-threshold, size: 12, offset: -10}
    learner: {type: tsetlin, clauses: 400, T: 200, s: 4, patch: 7}

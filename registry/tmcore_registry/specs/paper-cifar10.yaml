name: paper-cifar10
description: The CIFAR-10 team of the TM Composites paper (Granmo, 2023).
data: cifar10
seed: 1
epochs: 100
members:
  - specialization: threshold-10x10
  - specialization: thermometers-3x3
  - specialization: thermometers-4x4
  - specialization: hog
normalizer: range
combiner: sum

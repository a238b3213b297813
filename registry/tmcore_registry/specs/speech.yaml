name: speech
description: Spoken words and other short sounds, from a folder of clips with a subfolder for each class.
seed: 1
epochs: 25
max_examples: 1000000
validation: 0.1
members:
  - specialization: mel-bands
  - specialization: mel-changes
  - specialization: mfcc

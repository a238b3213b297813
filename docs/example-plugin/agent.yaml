name: example-agent
task: reinforcement
data: mux6
episodes: 4000
seed: 1
members:
  - learner: {type: xcsf, condition: ternary, action: switch, prediction: constant, pop_size: 400}

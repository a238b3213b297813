# Lanzi's Maze 4. The shortest way to the food is 3.5 steps on average.
name: maze4
description: An XCSF agent that finds the shortest paths in Maze 4.
task: reinforcement
data: maze4
episodes: 6000
seed: 1
members:
  - learner:
      type: xcsf
      condition: {type: ternary, bits: 2}
      prediction: rls
      pop_size: 1000
      e0: 0.001
      beta: 0.2
      theta_del: 50
      ea_subsumption: true
      set_subsumption: true

# Balance a pole for 500 steps. Needs Gymnasium.
name: cartpole
description: An XCSF agent that balances Gymnasium's CartPole-v1.
task: reinforcement
data: CartPole-v1
episodes: 20000
seed: 1
members:
  - learner:
      type: xcsf
      condition: hyperrectangle
      prediction: {type: rls, degree: 2}
      input_range: [[-2.4, 2.4], [-3, 3], [-0.21, 0.21], [-3, 3]]
      pop_size: 200
      gamma: 0.99
      e0: 0.3
      beta: 0.01
      theta_ea: 1000
      # It learns from random play. Its greedy policy comes and goes, so stop at one that passes validation.
      p_explore: 1
      alternate: false
      target_return: 495
      report_every: 50

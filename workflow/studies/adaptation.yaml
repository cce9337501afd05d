# Do specialists that are chosen by trial beat one generalist, under faults that neither has met? The design was chosen on
# seeds from 1000 up. Steps are equal: the generalist trains for those that the trials take too.
# `cheetah` needs the `mujoco` extra, and 45 CPU minutes.
run: [cheetah, miswired]
studies:
  cheetah:  # trained with one dead motor or none, and tested with two
    data:
      gym: HalfCheetah-v5
      kwargs: {max_episode_steps: 250}
      wrappers: [evoensemble.ActuatorFault]
      vary: [{dead: []}, {dead: [0]}, {dead: [1]}, {dead: [2]}, {dead: [3]}, {dead: [4]}, {dead: [5]}]
      test_vary: [
        {dead: [0, 1]}, {dead: [0, 2]}, {dead: [0, 3]}, {dead: [0, 4]}, {dead: [0, 5]},
        {dead: [1, 2]}, {dead: [1, 3]}, {dead: [1, 4]}, {dead: [1, 5]}, {dead: [2, 3]},
        {dead: [2, 4]}, {dead: [2, 5]}, {dead: [3, 4]}, {dead: [3, 5]}, {dead: [4, 5]},
      ]
      test_episodes: 60
      team_budget: 16
    seeds: 8
    baselines: []
    configs:
      generalist: {preset: accurate, steps: 2_530_000, ensembling: [greedy2, trial]}
      specialists: {preset: adaptive, steps: 2_500_000}
    claims: &claims
      - text: specialists beat the generalist under unseen faults
        first: &specialists {config: specialists, method: excess, algorithm: trial}
        second: &generalist {config: generalist, method: control, algorithm: greedy2}
      - text: specialists beat the generalist's snapshots, given the same trials
        first: *specialists
        second: {<<: *generalist, algorithm: trial}
      - text: the generalist is no better under the faults of training
        first: *generalist
        second: *specialists
        score: trained_score
        expect: no_better
        margin: 30

  miswired:  # a motor that is weak, or wired the wrong way round. One episode says little here, so a trial is five.
    data:
      gym: Pendulum-v1
      wrappers: [evoensemble.ActuatorFault]
      vary: [{strength: 1.0}, {strength: 0.7}, {strength: -0.7}, {strength: -1.0}]
      test_vary: [{strength: 0.85}, {strength: 0.55}, {strength: -0.55}, {strength: -0.85}]
      test_episodes: 100
    seeds: 8
    baselines: []
    configs:
      generalist: {preset: accurate, steps: 40_020_000, ensembling: [greedy2, &five {name: trial, episodes: 5}]}
      specialists: {preset: adaptive, steps: 40_000_000, ensembling: [*five]}
    claims: *claims

# One recipe, `accurate`, on tasks that NEAT does not solve, with `classic` beside it on the same budget of steps.
# It needs the `box2d` and `mujoco` extras. Name some studies to run only those: --config 'run=[pendulum,lander]'
run: [pendulum, lander, swimmer, cheetah, walker, memory, small_tasks, pendulum_heavy, lander_windy]
studies:
  pendulum: &study
    data: {gym: Pendulum-v1, test_episodes: 100}
    seeds: 3
    fitness: [control]
    configs: &pendulum
      accurate: {preset: accurate, steps: 60_000_000, ensembling: [greedy2, best, gate]}
      classic: {steps: 60_000_000, ensembling: [best]}

  lander:
    <<: *study
    data: {gym: LunarLander-v3, test_episodes: 100}
    configs: &lander
      accurate: {preset: accurate, steps: 2_800_000, ensembling: [greedy2, best, gate]}
      classic: {steps: 2_800_000, ensembling: [best]}

  swimmer:
    <<: *study
    data: {gym: Swimmer-v5, test_episodes: 100}
    configs:
      accurate: {preset: accurate, steps: 1_000_000, ensembling: [greedy2, best]}
      classic: {steps: 1_000_000, ensembling: [best]}

  cheetah:
    <<: *study
    data: {gym: HalfCheetah-v5, test_episodes: 100}
    configs:
      accurate: {preset: accurate, steps: 2_000_000, ensembling: [greedy2, best]}
      classic: {steps: 2_000_000, ensembling: [best]}

  walker:  # a fall costs 100, which would teach it to stand still
    <<: *study
    data: {gym: BipedalWalker-v3, test_episodes: 100}
    configs:
      accurate: {preset: accurate, <<: &walker {steps: 12_000_000, shaping: clipped, stall_steps: 60}, ensembling: [greedy2, best]}
      classic: {<<: *walker, ensembling: [best]}

  memory:  # CartPole without its velocities
    <<: *study
    data: {gym: CartPole-v1, observe: [0, 2], test_episodes: 100}
    configs:
      recurrent: {recurrent: true, generations: 60}
      feed_forward: {generations: 60}
    ensembling: [greedy2, best]

  small_tasks:  # the preset as it comes
    data: [{gym: Acrobot-v1}, {gym: CartPole-v1}, {gym: MountainCar-v0}, {gym: MountainCarContinuous-v0}]
    seeds: 5
    preset: accurate
    ensembling: [greedy2, best, gate]

  # The same pools and teams, tested under physics that they never met.
  pendulum_heavy:
    <<: *study
    data: {gym: Pendulum-v1, test_episodes: 100, test_kwargs: {g: 12.0}}
    configs: *pendulum

  lander_windy:
    <<: *study
    data: {gym: LunarLander-v3, test_episodes: 100, test_kwargs: {enable_wind: true}}
    configs: *lander

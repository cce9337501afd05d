# The report's section 5, with 210 trials for its Figures 4 and 5, and its claim for the shaped fitness.
run: [acrobot_full, acrobot_shaping]
studies:
  acrobot_full:
    data: {gym: Acrobot-v1, selection_episodes: 6, test_episodes: 10, team_budget: 80}
    seeds: 70
    configs:
      default: {population: 40, generations: 20, episodes: 2, team_size: 5, teams_per_genome: 5}
    ensembling: [random, greedy1, greedy2, dbrr]
    claims:  # five steps of about 85 are the margin
      - text: ACER does not help
        first: {method: ensemble, algorithm: greedy2}
        second: &control {method: control, algorithm: greedy2}
        expect: no_better
        margin: 5
      - {text: ACER with warm-up does not help, first: {<<: *control, method: warmup}, second: *control, expect: no_better, margin: 5}
      - {text: Greedy 1 is the best algorithm, first: {<<: *control, algorithm: greedy1}, second: *control}

  acrobot_shaping:  # the defaults, untuned
    data: {gym: Acrobot-v1}
    seeds: 10
    fitness: [control]
    configs:
      shaped: {generations: 30}
      plain: {generations: 30, shaping: plain}
    ensembling: [greedy2]
    claims:
      - text: the shaped fitness beats the plain reward
        first: &shaped {config: shaped, method: control, algorithm: greedy2}
        second: {<<: *shaped, config: plain}

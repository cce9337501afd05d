# yaml-language-server: $schema=workflow/schemas/config.schema.json
# The default studies. docs/reference/settings.md lists every setting, and workflow/studies/ has the full-size experiments.
run: [heart, residual, even, diabetes, acrobot]
data_dir: null  # a folder with local copies of the data sets that are otherwise downloaded

studies:
  heart:  # the report's Table 1
    data: heart  # a built-in name, {path: table.csv, target: y}, or {gym: CartPole-v1}
    seeds: 10
    split: {validation: 0.0, test: 0.2}
    metric: accuracy
    fitness: [control, ensemble, warmup]
    configs:
      default: {population: 100, generations: 200}
    ensembling: [random, greedy1, greedy2, dbrr, {name: brute_force, shortlist: 12}, best, uniform]

  residual:  # a team of ten, bred for what each adds to it, against breeding on own fitness and on none
    data: digits
    seeds: 3
    preset: compact
    fitness: [residual, control, random]
    configs:
      default: {max_members: 10, population: 60, generations: 120, rows_per_generation: 384, refit_passes: 0}
    baselines: []
    show: {reference: residual}

  even:  # evolved voting weights for ten kinds of learner
    data: breast_cancer
    seeds: 5
    split: {validation: 0.25, test: 0.2}
    fitness: []
    agents: [heterogeneous]
    ensembling: [best, uniform, even, caruana, stacking]

  diabetes:  # regression: how far the disease has progressed after a year
    data: diabetes
    seeds: 4
    split: {validation: 0.2, test: 0.2}
    fitness: [warmup]
    configs:
      default: {population: 50, generations: 40, gradient_steps: 2}
    ensembling: [greedy2, stacking]

  acrobot:  # networks that vote on each action
    data: {gym: Acrobot-v1}
    seeds: 3
    configs:
      default: {population: 50, generations: 20}
    ensembling: [greedy1, greedy2]

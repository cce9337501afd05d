# yaml-language-server: $schema=workflow/schemas/config.schema.json
# The default studies. docs/reference/settings.md lists every setting, and workflow/studies/ has the full-size ones.
# Their sizes were chosen on seeds from 1000 up, which they do not run. A claim's margin is in the metric's units.
run: [heart, ensemble_fitness, residual, even, default_model, adaptation]
data_dir: null  # a folder with local copies of the data sets that are otherwise downloaded

studies:
  heart:  # Table 1 of Horn et al., beside their figures
    data: heart  # a built-in name, {path: table.csv, target: y}, or {gym: CartPole-v1}
    seeds: 5
    split: {validation: 0.0, test: 0.2}
    metric: accuracy
    fitness: [control, ensemble, warmup, island, team, oet1, oet2]  # `control` is a network's own score
    configs:
      default: {population: 100, generations: 200}
    ensembling: [random, greedy1, greedy2, dbrr]
    claims:
      - text: warm-up beats own fitness
        first: &warmup {method: warmup, algorithm: greedy2}
        second: &control {method: control, algorithm: greedy2}
        margin: 0.01
    show:
      published:
        - {data: heart, method: control, scores: {random: 0.475, greedy1: 0.567, greedy2: 0.557, dbrr: 0.545}}
        - {data: heart, method: ensemble, scores: {random: 0.453, greedy1: 0.531, greedy2: 0.520, dbrr: 0.501}}
        - {data: heart, method: warmup, scores: {random: 0.490, greedy1: 0.588, greedy2: 0.601, dbrr: 0.554}}
        - {data: heart, method: island, scores: {evolved_team: 0.542}}
        - {data: heart, method: team, scores: {evolved_team: 0.566}}
        - {data: heart, method: oet1, scores: {evolved_team: 0.564}}
        - {data: heart, method: oet2, scores: {evolved_team: 0.568}}

  ensemble_fitness:  # Does it help, as Horn et al. define it? Heart has too few rows to tell, and this table has 50,000.
    data: waveform
    seeds: 6
    split: {validation: 2500, test: 5000}
    fitness: [control, ensemble, warmup]
    configs:
      default: {population: 100, generations: 200, rows_per_generation: 256, snapshots: 0}  # Heart trains on 237 rows
    ensembling: [greedy2]
    baselines: []
    claims:
      - {text: ensemble fitness beats own fitness, first: {<<: *warmup, method: ensemble}, second: *control, margin: 0.01}
      - {text: warm-up beats own fitness, first: *warmup, second: *control, margin: 0.01}

  residual:  # Does it help to breed each of ten networks for what the ensemble still gets wrong?
    data: digits
    seeds: 5
    preset: compact
    fitness: [residual, control, random]
    configs:
      default: {max_members: 10, population: 60, generations: 120, rows_per_generation: 384, refit_passes: 0}
    baselines: []
    claims:
      - text: residual fitness beats own fitness
        first: &residual {method: residual, algorithm: evolved_team}
        second: {<<: *residual, method: control}
        margin: 0.01
      - {text: residual fitness beats random breeding, first: *residual, second: {<<: *residual, method: random}, margin: 0.01}
    show: {reference: residual}

  even:  # Do evolved voting weights beat equal ones? The `agents` are ten kinds of scikit-learn model.
    data: digits
    seeds: 12
    split: {validation: 0.25, test: 0.2}
    fitness: []
    agents: [heterogeneous]
    ensembling: [best, uniform, even]
    baselines: []
    claims:
      - text: EVEN beats a uniform vote
        first: &even {method: heterogeneous, algorithm: even}
        second: {<<: *even, algorithm: uniform}
        margin: 0.01
      - {text: EVEN beats the best single model, first: *even, second: {<<: *even, algorithm: best}, margin: 0.01}

  default_model:  # How does the model that `evoensemble fit` makes compare with LightGBM? The target is a number.
    data: diabetes
    seeds: 8
    preset: accurate
    baselines: [lightgbm, ridge, mean]
    claims:
      - text: the default model beats default LightGBM
        first: &default {method: complement, algorithm: caruana}
        second: {method: baseline, algorithm: lightgbm}
      - {text: the default model beats ridge regression, first: *default, second: {method: baseline, algorithm: ridge}}
    show: {names: {complement: default model}}

  adaptation:  # Does it pay to choose among specialists, when a motor may be weak or wired the wrong way round?
    data:
      gym: Pendulum-v1
      wrappers: [evoensemble.ActuatorFault]
      vary: [{strength: 1.0}, {strength: 0.7}, {strength: -0.7}, {strength: -1.0}]
      test_vary: [{strength: 0.85}, {strength: 0.55}, {strength: -0.55}, {strength: -0.85}]
      test_episodes: 40
    seeds: 5
    baselines: []
    configs:
      generalist: {preset: accurate, steps: 40_020_000, ensembling: [best]}  # it gets the steps of the trials too
      specialists: {preset: adaptive, steps: 40_000_000, ensembling: [{name: trial, episodes: 5}]}
    claims:
      - text: specialists beat a generalist under unseen faults
        first: {config: specialists, method: excess, algorithm: trial}
        second: {config: generalist, method: control, algorithm: best}

  # These run only if you name them: snakemake --cores 2 --config 'run=[diabetes,acrobot]'
  diabetes:  # NEAT on a regression
    data: diabetes
    seeds: 10
    split: {validation: 0.2, test: 0.2}
    fitness: [warmup]
    configs:
      default: {population: 50, generations: 40, gradient_steps: 2}
    ensembling: [greedy2, stacking]

  acrobot:  # NEAT on a control task, with networks that vote on each action
    data: {gym: Acrobot-v1}
    seeds: 3
    configs:
      default: {population: 50, generations: 20}
    ensembling: [greedy1, greedy2]

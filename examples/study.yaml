# The six example plug-ins against ours: snakemake --cores 2 --configfile examples/study.yaml
run: [ideas, members, shaping]
studies:
  ideas:
    data: [wine, {name: breast_cancer, metric: balanced_accuracy}]
    seeds: 3
    fitness: [control, {name: "examples.hard_rows:hard_rows", pull: 3}]
    configs:
      default: {population: 30, generations: 20}
    ensembling: [greedy2, {name: "examples.backward:backward", start: 15}]
    baselines: [{name: sklearn.svm.SVC, C: 2}]
    show: {names: {hard_rows: ours, SVC: support vectors}}

  members:
    data: breast_cancer
    seeds: 2
    metric: {name: "examples.missed_cases:cost", greater_is_better: false}
    fitness: [control]
    configs:
      neat: {population: 30, generations: 20}
      climb: {population: 30, generations: 20, search: "examples.climb:Climb", hidden: 4}
      bumps: {preset: accurate, effort: 0.1, families: [linear, "examples.radial_basis:Bumps"]}
    ensembling: [greedy2]
    baselines: [logistic_regression]

  shaping:
    data: {gym: CartPole-v1, test_episodes: 5}
    seeds: 2
    fitness: [control]
    configs:
      plain: {population: 20, generations: 5}
      upright: {population: 20, generations: 5, shaping: {name: "examples.upright:upright", strictness: 5}}
    ensembling: [best]

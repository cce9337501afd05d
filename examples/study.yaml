# The three example plug-ins against ours: snakemake --cores 2 --configfile examples/study.yaml
run: [ideas, shaping]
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

  shaping:
    data: {gym: CartPole-v1, test_episodes: 5}
    seeds: 2
    fitness: [control]
    configs:
      plain: {population: 20, generations: 5}
      upright: {population: 20, generations: 5, shaping: {name: "examples.upright:upright", strictness: 5}}
    ensembling: [best]

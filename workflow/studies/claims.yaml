# The classification claims of Horn et al. on larger data sets, where a difference can show, with a smaller population.
run: [claims]
studies:
  claims:
    data:
      - {name: satimage, split: {test: 804}}
      - {name: dna, split: {test: 398}}
      - {name: phoneme, split: {test: 811}}
      - {name: pendigits, split: {test: 1649}}
      - heart
    seeds: 10
    fitness: [warmup]
    ensembling: [greedy2]
    configs:
      default:
        <<: &size {population: 40, generations: 80, snapshots: 0}
        fitness: [control, ensemble, warmup, oet2]
        ensembling: [greedy1, greedy2, dbrr, {name: greedy2, label: half, size: 0.5}]
      acea: {<<: *size, ensemble_metric: accuracy}
      high_threshold: {<<: *size, speciation_threshold: 30}  # the default, 3, already fills the species budget
    baselines: []
    claims:  # one point of accuracy is the margin throughout
      - text: warm-up beats the control
        first: &warmup {method: warmup, algorithm: greedy2}
        second: &control {method: control, algorithm: greedy2}
        data: &larger [satimage, dna, phoneme, pendigits]
      - {text: ensemble fitness alone is worse, first: *control, second: {method: ensemble, algorithm: greedy2}, data: *larger}
      - {text: Greedy 2 equals Greedy 1, first: *warmup, second: {<<: *warmup, algorithm: greedy1}, expect: equal, margin: 0.01, data: *larger}
      - {text: DBRR adds nothing, first: {<<: *warmup, algorithm: dbrr}, second: *warmup, expect: no_better, margin: 0.01, data: *larger}
      - {text: half the population is a good size, first: *warmup, second: {<<: *warmup, algorithm: half}, expect: no_better, margin: 0.01, data: *larger}
      - {text: warm-up beats OET, first: *warmup, second: {method: oet2, algorithm: evolved_team}, data: *larger}
      - &acel {text: ACEL beats ACEA, first: *warmup, second: {<<: *warmup, config: acea}, data: *larger}
      - &low {text: a low speciation threshold helps, first: *warmup, second: {<<: *warmup, config: high_threshold}, data: *larger}
      - {<<: *acel, data: [heart]}
      - {<<: *low, data: [heart]}

# Table 1 of Horn et al., and their Figures 2, 6 and 12. claims.yaml tries the same claims on larger data sets.
run: [heart_full]
studies:
  heart_full:
    data: heart
    seeds: 100
    fitness: [control, ensemble, warmup, island, team, oet1, oet2]
    configs:
      default: {population: 100, generations: 200}
    ensembling: [random, greedy1, greedy2, {name: dbrr, thresholds: [1, 3, 5]}, {name: greedy2, label: half, size: 0.5}]
    show:
      published:  # the paper's figures, which seem to let the test rows pick the size
        - {data: heart, method: control, scores: {random: 0.475, greedy1: 0.567, greedy2: 0.557, dbrr_3: 0.545}}
        - {data: heart, method: ensemble, scores: {random: 0.453, greedy1: 0.531, greedy2: 0.520, dbrr_3: 0.501}}
        - {data: heart, method: warmup, scores: {random: 0.490, greedy1: 0.588, greedy2: 0.601, dbrr_3: 0.554}}
        - {data: heart, method: island, scores: {evolved_team: 0.542}}
        - {data: heart, method: team, scores: {evolved_team: 0.566}}
        - {data: heart, method: oet1, scores: {evolved_team: 0.564}}
        - {data: heart, method: oet2, scores: {evolved_team: 0.568}}
    claims:  # one point of accuracy is the margin throughout
      - text: warm-up beats the control
        first: &warmup {method: warmup, algorithm: greedy2}
        second: &control {method: control, algorithm: greedy2}
      - {text: ensemble fitness alone is worse, first: *control, second: {method: ensemble, algorithm: greedy2}}
      - {text: Greedy 2 equals Greedy 1, first: *warmup, second: {<<: *warmup, algorithm: greedy1}, expect: equal, margin: 0.01}
      - {text: DBRR adds nothing, first: {<<: *warmup, algorithm: dbrr_3}, second: *warmup, expect: no_better, margin: 0.01}
      - {text: half the population is a good size, first: *warmup, second: {<<: *warmup, algorithm: half}, expect: no_better, margin: 0.01}
      - {text: selected ensembles beat random ones, first: *warmup, second: {<<: *warmup, algorithm: random}}
      - {text: warm-up beats OET, first: *warmup, second: {method: oet2, algorithm: evolved_team}}

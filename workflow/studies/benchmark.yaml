# The preset `accurate` on EVEN's four tables, beside the usual strong defaults.
# There are no validation rows: its members are cross-validated, and baselines learn from all but the test rows.
run: [benchmark, neat_ideas]
studies:
  benchmark:
    data: &sets  # the test sizes of EVEN's paper
      - {name: satimage, split: {test: 804}}
      - {name: dna, split: {test: 398}}
      - {name: phoneme, split: {test: 811}}
      - {name: pendigits, split: {test: 1649}}
    seeds: 3
    preset: accurate
    configs:
      accurate: {}
    baselines: [random_forest, lightgbm]
    show: {reference: random_forest, decimals: 4}
    claims:
      - text: accurate beats a random forest
        first: &accurate {config: accurate, method: complement, algorithm: caruana}
        second: {method: baseline, algorithm: random_forest}
      - {text: accurate beats LightGBM, first: *accurate, second: {method: baseline, algorithm: lightgbm}}

  neat_ideas:  # the future work of Horn et al. on NEAT genomes, added one idea at a time
    data: *sets
    seeds: 10
    fitness: [control]
    configs:
      plain:
        <<: &small {population: 40, generations: 60, team_size: 5, teams_per_genome: 3, vote: mean, snapshots: 0}
        fitness: [control, boosted, marginal]
      behaviour:
        <<: *small
        speciation: behaviour
        ensembling: [greedy2, {name: dbrr, distance: predictions}]
      gradient: {<<: *small, gradient_steps: 3}
      archive: {<<: *small, archive: 15}
    ensembling: [greedy2]
    baselines: []
    show: {decimals: 4}
    claims:
      - text: boosted fitness helps
        first: {config: plain, method: boosted, algorithm: greedy2}
        second: &plain {config: plain, method: control, algorithm: greedy2}
      - {text: marginal fitness helps, first: {<<: *plain, method: marginal}, second: *plain}
      - {text: speciation by behaviour helps, first: &behaviour {<<: *plain, config: behaviour}, second: *plain}
      - {text: DBRR by disagreement helps, first: {<<: *behaviour, algorithm: dbrr}, second: *behaviour}
      - {text: gradient steps help, first: {<<: *plain, config: gradient}, second: *plain}
      - {text: the archive helps, first: {<<: *plain, config: archive}, second: *plain}

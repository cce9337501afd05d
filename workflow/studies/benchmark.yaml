# The preset `accurate` against scikit-learn's strongest defaults, and what each idea in it is worth.
# No study here has validation rows: layered networks hold their own out, and baselines learn from all but the test's.
run: [benchmark, benchmark_extremes, ablation, neat_ideas]
studies:
  benchmark:
    data: &sets  # the test sizes of EVEN's paper
      - &satimage {name: satimage, split: {test: 804}}
      - &dna {name: dna, split: {test: 398}}
      - &phoneme {name: phoneme, split: {test: 811}}
      - {name: pendigits, split: {test: 1649}}
    seeds: 10
    preset: accurate
    configs:
      accurate: {}
      random_genomes: {layer_search: random}  # two controls of equal cost
      plain_bag: {layer_search: plain}
    ensembling:
      - &caruana {name: caruana, rounds: 12, criterion: loss, start: 3, size: 12, votes: probabilities}
      - {<<: *caruana, label: no_refit, refit: false}
    baselines: [random_forest, gradient_boosting, logistic_regression]
    show: {reference: random_forest, decimals: 4}
    claims:
      - text: accurate beats a random forest
        first: &accurate {config: accurate, method: complement, algorithm: caruana}
        second: {method: baseline, algorithm: random_forest}
      - {text: accurate beats gradient boosting, first: *accurate, second: {method: baseline, algorithm: gradient_boosting}}
      - {text: evolution beats random genomes, first: *accurate, second: {<<: *accurate, config: random_genomes}}
      - {text: evolution beats a bag of plain networks, first: *accurate, second: {<<: *accurate, config: plain_bag}}
      - {text: the refit helps, first: *accurate, second: {<<: *accurate, algorithm: no_refit}}

  benchmark_extremes:  # a very small table, and a very wide one
    data: [heart, {name: mnist-5k, split: {test: 750}}]
    seeds: 10
    preset: accurate
    baselines: [random_forest, logistic_regression]
    show: {reference: logistic_regression, decimals: 4}

  ablation:  # the recipe at a seventh of its work, with one idea taken out at a time
    data: [*satimage, *dna, *phoneme]  # pendigits has too few errors to show a difference
    seeds: 10
    preset: accurate
    configs:
      all: &seventh {generation_work: 20, refit_work: 50}
      own_fitness: {<<: *seventh, fitness: [control]}
      no_inheritance: {<<: *seventh, inheritance_rate: 0}
      no_archive: {<<: *seventh, archive: 0}
      no_encodings: {<<: *seventh, encodings: [plain]}
    baselines: []
    show: {reference: complement, decimals: 4}
    claims:
      - text: ensemble-aware fitness helps
        first: &all {config: all, method: complement, algorithm: caruana}
        second: {config: own_fitness, method: control, algorithm: caruana}
      - {text: inherited weights help, first: *all, second: {<<: *all, config: no_inheritance}}
      - {text: the archive helps, first: *all, second: {<<: *all, config: no_archive}}
      - {text: input encodings help, first: *all, second: {<<: *all, config: no_encodings}}

  neat_ideas:  # the report's future work on NEAT genomes, added one idea at a time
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

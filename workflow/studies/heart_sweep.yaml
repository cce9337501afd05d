# Figures 7 to 11 of Horn et al.: 150 random trials, 50 for each heuristic, and then a Bayesian search.
run: [heart_sweep]
studies:
  heart_sweep:
    data: heart
    seeds: 5  # for confirming the winners
    ensembling: [{name: random, teams: 20}, greedy1, greedy2, dbrr]
    sweep:
      random: 50
      bayesian: 20
      seeds: 2
      ranges:
        add_connection_rate: {low: 0.0, high: 0.9}
        add_node_rate: {low: 0.0, high: 0.5}
        weight_mutation_rate: {low: 0.1, high: 1.0}
        perturbation_rate: {low: 0.5, high: 1.0}
        reenable_rate: {low: 0.0, high: 0.75}
        survival_fraction: {low: 0.1, high: 0.8}
        speciation_threshold: {low: 0.5, high: 30.0, log: true}
        use_bias: [true, false]
        population: [10, 25, 100]
        generations: [25, 100, 200]
        own_metric: [accuracy, loss]
        ensemble_metric: [accuracy, loss]
        team_size: [0.1, 0.25, 0.5, 1.0]
        teams_per_genome: [2, 5, 10]

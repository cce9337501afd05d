# The usual ways to keep a population diverse, beside plain NEAT and ensemble fitness. It needs the `ribs` extra.
# On the table, each method breeds as many genomes. In control, each takes as many steps.
run: [baselines_table, baselines_control]
studies:
  baselines_table:
    data: heart
    seeds: 10
    fitness: &heuristics
      - control
      - warmup
      - novelty
      - {name: novelty, label: pure_novelty, fitness_weight: 0}
      - nsga2
    configs:
      neat: &table {population: 50, generations: 100, snapshots: 0}
      map_elites: {<<: *table, search: map_elites, fitness: [control]}
    ensembling: [greedy2, best]

  baselines_control:
    data: {gym: Acrobot-v1}
    seeds: 5
    fitness: *heuristics
    configs:
      neat: &control {population: 50, steps: 2_000_000, episodes: 1, snapshots: 0}
      map_elites: {<<: *control, search: map_elites, fitness: [control]}
    ensembling: [greedy2, best]

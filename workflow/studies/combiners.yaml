# Every way to combine, on the same pools: ten kinds of learner, and a NEAT population.
run: [combine_agents, combine_networks]
studies:
  combine_agents: &study
    data: [heart, breast_cancer, digits, satimage, dna, phoneme, pendigits]
    seeds: 3
    split: {validation: 0.25, test: 0.25}
    fitness: []
    agents: [heterogeneous]
    baselines: []
    ensembling:
      [caruana, best, uniform, random, greedy1, greedy2, dbrr, {name: brute_force, shortlist: 10}, even, stacking, cma, qdo, knora, gate]
    show: {reference_algorithm: caruana}

  combine_networks:
    <<: *study
    fitness: [control]
    agents: []
    configs:
      default: {population: 40, generations: 30, gradient_steps: 3, vote: mean, snapshots: 0}

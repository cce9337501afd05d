# NEAT, tuned for BipedalWalker, on which the report's runs did not converge. It needs the `box2d` extra and a CPU hour.
run: [walker]
studies:
  walker:
    data: {gym: BipedalWalker-v3, selection_episodes: 4, test_episodes: 30, team_budget: 36}
    seeds: 1
    fitness: [control]
    configs:
      default:
        population: 96
        generations: 200
        episodes: 1
        episode_steps: 800
        stall_steps: 60
        shaping: clipped
        initial_weight_scale: 0.1
        perturbation_scale: 0.06
        mutated_weight_fraction: 0.4
        species_budget: 6
    ensembling: [greedy2]

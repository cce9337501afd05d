# NEAT on Gymnasium's other classic-control tasks, untuned and brief. control.yaml has the recipe that solves them.
run: [cartpole, classic_control]
studies:
  cartpole:
    data: {gym: CartPole-v1}
    seeds: 10
    fitness: [control]
    configs:
      default: {generations: 30}
    ensembling: [greedy2]

  classic_control:
    data: [{gym: MountainCar-v0}, {gym: MountainCarContinuous-v0}, {gym: Pendulum-v1}]
    seeds: 2
    fitness: [control]
    configs:
      default: {population: 40, generations: 12}
    ensembling: [greedy2]

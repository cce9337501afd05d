"""evosax's CMA-ES on gymnax's Pendulum. It runs without evoensemble, and prints its steps and CPU seconds as JSON.

    python benchmarks/peers/pendulum.py POPULATION HIDDEN_NODES EPISODES GENERATIONS

The whole evolution is compiled as one program, and the compiling is not timed.
"""

import json
import sys
import time

import jax
from evosax.algorithms import CMA_ES
from evosax.problems import GymnaxProblem
from evosax.problems.networks import MLP

LARGEST_TORQUE = 2.0
REPEATS = 3


def torque(output: jax.Array, key: jax.Array) -> jax.Array:
    return LARGEST_TORQUE * jax.numpy.tanh(output)


def main(population: int, hidden_nodes: int, episodes: int, generations: int) -> None:
    policy = MLP(layer_sizes=(hidden_nodes, 1), output_fn=torque)
    problem = GymnaxProblem("Pendulum-v1", policy, num_rollouts=episodes)
    key = jax.random.key(0)
    solution = problem.sample(key)
    strategy = CMA_ES(population_size=population, solution=solution)
    parameters = strategy.default_params

    def generation(states: tuple, key: jax.Array) -> tuple[tuple, jax.Array]:
        state, problem_state = states
        ask_key, play_key, tell_key = jax.random.split(key, 3)
        candidates, state = strategy.ask(ask_key, state, parameters)
        returns, problem_state, _ = problem.eval(play_key, candidates, problem_state)
        state, _ = strategy.tell(tell_key, candidates, -returns, state, parameters)
        return (state, problem_state), returns.mean()

    @jax.jit
    def evolve(key: jax.Array) -> jax.Array:
        states = (strategy.init(key, solution, parameters), problem.init(key))
        _, mean_returns = jax.lax.scan(generation, states, jax.random.split(key, generations))
        return mean_returns

    evolve(key).block_until_ready()
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        evolve(key).block_until_ready()
        times.append(time.process_time() - start)
    steps = population * episodes * problem.episode_length * generations
    print(json.dumps({"steps": steps, "seconds": min(times)}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

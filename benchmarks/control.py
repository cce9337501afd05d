"""An Acrobot generation, for each step of the environment."""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import neat
import numpy as np

from benchmarks.stock import population_like
from benchmarks.subjects import advance, grown_search
from benchmarks.timing import Ratio, seconds
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.settings import EpisodeSettings, GymSource
from evoensemble.tasks.control.shaping import Steps, height
from evoensemble.tasks.control.training import ControlEvaluator
from evoensemble.utils.plugins import Plugin

GENERATIONS = 10
counted: list[int] = []


def counting(steps: Steps) -> np.ndarray:
    counted.append(len(steps.rewards))
    return height(steps)


def measure() -> Iterator[Ratio]:
    spec = EnvironmentSpec.measure(GymSource(gym="Acrobot-v1"), seed=0)
    env = gymnasium.make("Acrobot-v1")
    settings = EpisodeSettings()
    search = grown_search(ControlEvaluator(spec, settings, Plugin(f"{__name__}:counting"), 0), "control", GENERATIONS)
    population = population_like(search.members)
    ours = []
    for generation in range(GENERATIONS + 1, GENERATIONS + 6):
        counted.clear()
        start = time.process_time()
        advance(search, "control", generation)
        ours.append((time.process_time() - start) / sum(counted))

    def evaluate(genomes: list[Any], config: neat.Config) -> None:
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = 0.0
            for episode in range(settings.episodes):
                (seen, _) = env.reset(seed=episode)
                ended = False
                cut = False
                while not (ended or cut):
                    outputs = network.activate(((seen - spec.centre) / spec.spread).tolist())
                    seen, _, ended, cut, _ = env.step(outputs.index(max(outputs)))
                    cos_a, sin_a, cos_b, sin_b, *_ = seen.tolist()
                    genome.fitness += sin_a * sin_b - cos_a * (1 + cos_b) - 1
                    counted.append(1)

    counted.clear()
    stock = seconds(lambda: population.run(evaluate, 1), 1) / len(counted)
    yield Ratio(
        "An Acrobot generation", "neat-python stepping Gymnasium", 1e6 * min(ours), 1e6 * stock, 150, "µs a step"
    )

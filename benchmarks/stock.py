"""Stock neat-python, set up to do what our engine does. It is the benchmarks' peer and the tests' oracle."""

from itertools import count
from pathlib import Path
from typing import Any

import neat
import numpy as np
from neat.genes import DefaultConnectionGene, DefaultNodeGene

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS
from evoensemble.members.neat.members import NeatMembers

FILE = Path(__file__).parents[1] / "tests" / "samples" / "xor.cfg"


def configuration(inputs: int = 2, outputs: int = 1, **genome: Any) -> neat.Config:
    config = neat.Config(
        neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation, FILE
    )
    keys = {"input_keys": list(range(-1, -inputs - 1, -1)), "output_keys": list(range(outputs))}
    vars(config.genome_config).update({"num_inputs": inputs, "num_outputs": outputs} | keys | genome)
    return config


def as_stock(
    members: NeatMembers, position: int, innovations: dict[tuple[int, int], int] | None = None
) -> neat.DefaultGenome:
    genome = neat.DefaultGenome(position)
    inputs = members.shape[0]
    innovations = {} if innovations is None else innovations
    for source, target, weight, enabled, activation in members.genome(position).tolist():
        key = (-source if source <= inputs else source - inputs - 1, target - inputs - 1)
        if source == BIAS:
            node = genome.nodes[key[1]] = DefaultNodeGene(key[1])
            node.time_constant = 1.0
            node.bias = weight * enabled
            node.response = 1.0
            node.activation = NAMES[activation]
            node.aggregation = "sum"
        else:
            link = genome.connections[key] = DefaultConnectionGene(
                key, innovations.setdefault(key, len(innovations) + 1)
            )
            link.weight = weight
            link.enabled = enabled
    return genome


def population_like(members: NeatMembers) -> neat.Population:
    """The same genomes under our default rates, with a threshold that gives about as many species as our budget."""
    rates = {"conn_add_prob": 0.3, "node_add_prob": 0.2, "conn_delete_prob": 0.0, "node_delete_prob": 0.0}
    weights = {"weight_mutate_rate": 0.16, "weight_replace_rate": 0.01, "weight_mutate_power": 0.15}
    config = configuration(*members.shape, activation_default="tanh", activation_options=["tanh"], **rates | weights)
    config.pop_size = len(members)
    config.no_fitness_termination = True
    population = neat.Population(config, seed=0)
    innovations = {}
    genomes = {key + 1: as_stock(members, key, innovations) for key in range(len(members))}
    for key, genome in genomes.items():
        genome.key = key
    population.population = genomes
    population.reproduction.innovation_tracker.global_counter = len(innovations)
    config.genome_config.node_indexer = count(int(members.genes["target"].max()))
    for threshold in np.geomspace(8, 0.05, 30):
        config.species_set_config.compatibility_threshold = threshold
        population.species = neat.DefaultSpeciesSet(config.species_set_config, population.reporters)
        population.species.speciate(config, genomes, 0)
        if len(population.species.species) >= 6:
            break
    return population

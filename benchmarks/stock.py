"""Stock neat-python, set up to do what our engine does. It is the benchmarks' peer and the tests' oracle."""

from pathlib import Path
from typing import Any

import neat
from neat.genes import DefaultConnectionGene, DefaultNodeGene

from evoensemble.networks.activations import NAMES
from evoensemble.networks.genes import BIAS
from evoensemble.networks.members import NeatMembers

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
    genome, inputs = neat.DefaultGenome(position), members.shape[0]
    innovations = {} if innovations is None else innovations
    for source, target, weight, enabled, activation in members.genome(position).tolist():
        key = (-source if source <= inputs else source - inputs - 1, target - inputs - 1)
        if source == BIAS:
            node = genome.nodes[key[1]] = DefaultNodeGene(key[1])
            node.bias, node.response, node.activation, node.aggregation = (
                weight * enabled,
                1.0,
                NAMES[activation],
                "sum",
            )
        else:
            link = genome.connections[key] = DefaultConnectionGene(
                key, innovations.setdefault(key, len(innovations) + 1)
            )
            link.weight, link.enabled = weight, enabled
    return genome

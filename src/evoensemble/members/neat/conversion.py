"""Stock neat-python genomes, as ours."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.genes import BIAS, GENE, sorted_genes
from evoensemble.members.neat.members import NeatMembers
from evoensemble.utils.errors import UserError

THRESHOLDS = {
    **dict.fromkeys(("sigmoid", "gauss", "hat"), 0.5),
    **dict.fromkeys(("identity", "tanh", "clamped", "sin", "elu", "lelu", "selu", "inv", "log", "cube", "relu"), 0.0),
}
"""The middle of an output that runs from 0 to 1, or where it turns positive. The others have neither."""


def convert(genomes: Mapping[int, Any] | Iterable[Any], config: Any) -> NeatMembers:
    """`genomes` is a population's dictionary, the pairs that a fitness function gets, or plain genomes."""
    listed = genomes.values() if isinstance(genomes, Mapping) else genomes
    converted = [_genes(item[1] if isinstance(item, tuple) else item, config.genome_config) for item in listed]
    if not converted:
        raise UserError("from_neat got no genomes. Pass a population's `population` dictionary.")
    shape = config.genome_config.num_inputs, config.genome_config.num_outputs
    return _members(converted, shape, recurrent=not config.genome_config.feed_forward)


def with_threshold(members: NeatMembers, threshold: float | None) -> NeatMembers:
    """Networks of one output, with a new first output that is always `threshold`, or else each one's natural one."""
    (inputs, outputs), genomes = members.shape, []
    for position in range(len(members)):
        genome = members.genome(position)
        value = _natural_threshold(NAMES[genome[0]["activation"]]) if threshold is None else threshold
        # A recurrent node that nothing feeds stays at 0, so this one gets a link of no weight.
        added = [(BIAS, inputs + 1, value, True, 0), *[(1, inputs + 1, 0, True, 0)] * members.recurrent]
        genes = np.zeros(len(added) + len(genome), GENE)
        genes[: len(added)], genes[len(added) :] = added, genome
        for end in ("source", "target"):
            genes[end][len(added) :] += genome[end] > inputs
        genomes.append(genes)
    return _members(genomes, (inputs, outputs + 1), members.recurrent)


def _natural_threshold(activation: str) -> float:
    if activation not in THRESHOLDS:
        raise UserError(
            f"A genome's single output has the activation {activation!r}, which is never negative and has no middle. "
            "Say above which value it means the second class, as in from_neat(genomes, config, threshold=0.5)."
        )
    return THRESHOLDS[activation]


def _members(genomes: list[np.ndarray], shape: tuple[int, int], recurrent: bool) -> NeatMembers:
    genes = np.concatenate([genome.view(np.uint8) for genome in genomes]).view(GENE)
    return NeatMembers(genes, np.cumsum([0, *map(len, genomes)]), shape, recurrent=recurrent)


def _genes(genome: Any, config: Any) -> np.ndarray:
    def number(key: int) -> int:
        return -key if key < 0 else config.num_inputs + 1 + key

    links = [link for link in genome.connections.values() if link.enabled]  # a disabled one may close a cycle
    feeding = {key: [link for link in links if link.key[1] == key] for key in genome.nodes}
    sources = {key: [link.key[0] for link in incoming] for key, incoming in feeding.items()}
    try:
        TopologicalSorter(sources if config.feed_forward else {}).prepare()
    except CycleError:
        remedy = "Give a config with feed_forward = False."
        raise UserError(f"Genome {genome.key} is recurrent, and the config is feed-forward. {remedy}") from None
    genes = []
    for key, node in genome.nodes.items():
        function = config.activation_defs.get(node.activation)
        if node.activation not in NAMES or function.__module__ != "neat.activations":
            raise UserError(f"Genome {genome.key} has the activation {node.activation!r}. Use neat-python's own.")
        if node.aggregation not in ("sum", "mean"):
            raise UserError(
                f"Genome {genome.key} aggregates by {node.aggregation!r}. Only sum and mean can be converted."
            )
        gain = node.response / (max(1, len(feeding[key])) if node.aggregation == "mean" else 1)
        genes.append((BIAS, number(key), node.bias, True, NAMES.index(node.activation)))
        genes += [(number(link.key[0]), number(key), gain * link.weight, True, 0) for link in feeding[key]]
    return sorted_genes(np.array(genes, GENE))

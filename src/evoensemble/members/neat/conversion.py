"""Converting neat-python's genomes into ours."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from evoensemble.members.neat.activations import IDENTITY, NAMES
from evoensemble.members.neat.genes import BIAS, GENE, concatenate_genes, sorted_genes
from evoensemble.members.neat.members import NeatMembers
from evoensemble.utils.errors import UserError

THRESHOLDS = {
    **dict.fromkeys(("sigmoid", "gauss", "hat"), 0.5),
    **dict.fromkeys(("identity", "tanh", "clamped", "sin", "elu", "lelu", "selu", "inv", "log", "cube", "relu"), 0.0),
}
"""Above what value a single output means the second class, by its activation.

That is the middle of an output that runs from 0 to 1, or else where it turns positive. The others have neither.
"""
FIRST_INPUT = 1


def convert(genomes: Mapping[int, Any] | Iterable[Any], config: Any) -> NeatMembers:
    """Networks that give the same outputs as neat-python's.

    Parameters
    ----------
    genomes : mapping or iterable
        A population's dictionary, the (key, genome) pairs that a fitness function gets, or plain genomes.
    config : neat.Config
    """
    genome_config = config.genome_config
    items = genomes.values() if isinstance(genomes, Mapping) else genomes
    plain_genomes = [item[1] if isinstance(item, tuple) else item for item in items]
    if not plain_genomes:
        raise UserError("from_neat got no genomes. Pass a population's `population` dictionary.")
    return _members(
        [_convert_genome(genome, genome_config) for genome in plain_genomes],
        shape=(genome_config.num_inputs, genome_config.num_outputs),
        recurrent=not genome_config.feed_forward,
    )


def _convert_genome(genome: Any, config: Any) -> np.ndarray:
    def node_number(key: int) -> int:
        """neat-python counts its inputs down from -1, and its outputs and hidden nodes up from 0."""
        return -key if key < 0 else config.num_inputs + 1 + key

    # Disabled connections are dropped, since they may close a cycle. A connection's key is (source, target).
    connections = [connection for connection in genome.connections.values() if connection.enabled]
    incoming = {key: [connection for connection in connections if connection.key[1] == key] for key in genome.nodes}
    if config.feed_forward:
        _refuse_cycles(genome, incoming)

    genes = []
    for key, node in genome.nodes.items():
        _refuse_unknown_functions(genome, node, config)
        target = node_number(key)
        genes.append((BIAS, target, node.bias, True, NAMES.index(node.activation)))
        # Our nodes only sum, so a node's response and the divisor of its mean go into its weights.
        divisor = max(1, len(incoming[key])) if node.aggregation == "mean" else 1
        for connection in incoming[key]:
            weight = node.response / divisor * connection.weight
            genes.append((node_number(connection.key[0]), target, weight, True, IDENTITY))
    return sorted_genes(np.array(genes, GENE))


def _refuse_cycles(genome: Any, incoming: dict[int, list[Any]]) -> None:
    sources = {key: [connection.key[0] for connection in connections] for key, connections in incoming.items()}
    try:
        TopologicalSorter(sources).prepare()
    except CycleError:
        raise UserError(
            f"Genome {genome.key} is recurrent, and the config is feed-forward. "
            "Give a config with feed_forward = False."
        ) from None


def _refuse_unknown_functions(genome: Any, node: Any, config: Any) -> None:
    function = config.activation_defs.get(node.activation)  # a user may have put their own under a stock name
    if node.activation not in NAMES or function.__module__ != "neat.activations":
        raise UserError(f"Genome {genome.key} has the activation {node.activation!r}. Use neat-python's own.")
    if node.aggregation not in ("sum", "mean"):
        raise UserError(f"Genome {genome.key} aggregates by {node.aggregation!r}. Only sum and mean can be converted.")


def with_threshold(members: NeatMembers, threshold: float | None) -> NeatMembers:
    """Turn networks of one output into classifiers of two classes, by giving each a constant first output.

    Parameters
    ----------
    members : NeatMembers
    threshold : float or None
        The constant, above which the old output means the second class. None takes each network's from `THRESHOLDS`.
    """
    inputs, outputs = members.shape
    new_output = inputs + 1
    genomes = []
    for position in range(len(members)):
        genome = members.genome(position)
        constant = _default_threshold(genome) if threshold is None else threshold
        new_genes = [(BIAS, new_output, constant, True, IDENTITY)]
        if members.recurrent:  # a recurrent node that has only a bias stays at 0, so it gets a link of no weight
            new_genes.append((FIRST_INPUT, new_output, 0.0, True, IDENTITY))

        renumbered = genome.copy()
        for end in ("source", "target"):
            renumbered[end][genome[end] >= new_output] += 1
        genomes.append(concatenate_genes([np.array(new_genes, GENE), renumbered]))
    return _members(genomes, shape=(inputs, outputs + 1), recurrent=members.recurrent)


def _default_threshold(genome: np.ndarray) -> float:
    activation = NAMES[genome[0]["activation"]]  # the first gene is the output's bias gene
    if activation not in THRESHOLDS:
        raise UserError(
            f"A genome's single output has the activation {activation!r}, which is never negative and has no middle. "
            "Say above which value it means the second class, as in from_neat(genomes, config, threshold=0.5)."
        )
    return THRESHOLDS[activation]


def _members(genomes: list[np.ndarray], *, shape: tuple[int, int], recurrent: bool) -> NeatMembers:
    starts = np.cumsum([0, *map(len, genomes)])
    return NeatMembers(concatenate_genes(genomes), starts, shape, recurrent=recurrent)

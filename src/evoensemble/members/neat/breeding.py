"""NEAT's crossover and mutations, for a whole generation in one call.

A child is built in place, in an array `child` that has room to spare. Its first `size` genes are in use, and each
mutation that adds or deletes genes keeps them sorted and returns the new size.
"""

from typing import Any, NamedTuple

import numpy as np

from evoensemble.members.neat.genes import BIAS, GENE, innovation
from evoensemble.utils.compiled import kernel

int64: Any = np.int64  # to Numba, `int` would leave a 32-bit number as it is

UNCHANGED = -1
"""In place of a second parent: the child is an exact copy of the first."""
MOST_NEW_GENES = 4
"""A new node brings three, and a new connection one."""
ATTEMPTS = 20
"""How often a connection to add or to split is drawn, before the mutation is given up."""
COINS_PER_DRAW = 32
ALMOST_ONE = 1 - 1e-15
UNUSED = 0
"""An entry of `splits` that holds no innovation number yet."""


class Rates(NamedTuple):
    """The evolution settings of the same names, in a form that kernels take. Activations are positions in `NAMES`."""

    add_connection_rate: float
    add_node_rate: float
    weight_mutation_rate: float
    mutated_weight_fraction: float
    perturbation_rate: float
    perturbation_scale: float
    initial_weight_scale: float
    reenable_rate: float
    delete_connection_rate: float
    delete_node_rate: float
    activation_mutation_rate: float
    use_bias: bool
    recurrent: bool
    hidden_activations: np.ndarray
    """A new node takes one of these."""
    activation_options: np.ndarray
    """A node whose activation mutates takes one of these."""


@kernel
def breed(
    genes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    inputs: int,
    outputs: int,
    rates: Rates,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Cross and mutate pairs of parents.

    Parameters
    ----------
    genes, starts : ndarray
        The parents' population.
    parents : ndarray of shape (children, 2)
        For each child, the position of its fitter parent, and that of its mate or `UNCHANGED`.
    inputs, outputs : int
        How many each network has.
    rates : Rates
    rng : Generator

    Returns
    -------
    genes, starts : ndarray
        The children's population.
    """
    room = 0
    for fitter in parents[:, 0]:
        room += starts[fitter + 1] - starts[fitter] + MOST_NEW_GENES
    child_genes = np.zeros(room, GENE)
    child_starts = np.zeros(len(parents) + 1, np.int64)
    first_new_node = _first_unused_node(genes, starts)
    splits = np.full(len(parents), UNUSED, np.int64)

    for position in range(len(parents)):
        fitter = parents[position, 0]
        mate = parents[position, 1]
        child = child_genes[child_starts[position] :]
        size = starts[fitter + 1] - starts[fitter]
        for i in range(size):
            child[i] = genes[starts[fitter] + i]
        if mate != UNCHANGED:
            _cross(child[:size], genes[starts[mate] : starts[mate + 1]], rates, rng)
            if rng.random() < rates.weight_mutation_rate:
                _mutate_weights(child[:size], rates, rng)
            _mutate_activations(child[:size], rates, rng)
            if _happens(rates.delete_node_rate, rng):
                size = _delete_node(child, size, outputs, rng)
            if _happens(rates.delete_connection_rate, rng):
                size = _delete_connection(child, size, rng)
            if rng.random() < rates.add_node_rate:
                size = _add_node(child, size, first_new_node, splits, rates, rng)
            if rng.random() < rates.add_connection_rate:
                size = _add_connection(child, size, inputs, outputs, rates, rng)
        child_starts[position + 1] = child_starts[position] + size
    return child_genes[: child_starts[-1]], child_starts


@kernel(_nrt=False)
def _first_unused_node(genes: np.ndarray, starts: np.ndarray) -> int:
    node = 0
    for genome in range(len(starts) - 1):
        newest = genes[starts[genome + 1] - 1]
        node = max(node, newest.source + 1, newest.target + 1)
    return node


@kernel(inline="always")
def _happens(probability: float, rng: np.random.Generator) -> bool:
    """A mutation that is switched off draws no number, and so leaves the rest of a run as it was."""
    return probability > 0 and rng.random() < probability


@kernel(inline="always")
def _random_below(count: int, rng: np.random.Generator) -> int:
    return int(rng.random() * count)


@kernel(inline="always")
def _one_of(options: np.ndarray, rng: np.random.Generator) -> int:
    """A single option draws no number."""
    return options[_random_below(len(options), rng) if len(options) > 1 else 0]


@kernel(_nrt=False)
def _cross(child: np.ndarray, mate: np.ndarray, rates: Rates, rng: np.random.Generator) -> None:
    """Take each matching gene's weight from either parent. A gene that either has disabled may stay so.

    `child` starts as a copy of the fitter parent and keeps its structure, which is why it gains no cycle.
    """
    j = 0  # walks through the mate's genes, in step with `i`
    coins = 0
    for i in range(len(child)):
        gene = child[i]
        coin = i % COINS_PER_DRAW
        if coin == 0:  # each bit of one random number is the toss of a coin
            coins = _random_below(2**COINS_PER_DRAW, rng)
        # Most genes match at once, which spares working out their innovation numbers.
        if j < len(mate) and (mate[j].source != gene.source or mate[j].target != gene.target):
            key = innovation(gene.source, gene.target)
            while j < len(mate) and innovation(mate[j].source, mate[j].target) < key:
                j += 1
        enabled = gene.enabled
        if j < len(mate) and mate[j].source == gene.source and mate[j].target == gene.target:
            both_weights = (gene.weight, mate[j].weight)
            gene.weight = both_weights[(coins >> coin) & 1]  # a branch here would be mispredicted half the time
            enabled &= mate[j].enabled
            j += 1
        if not enabled and gene.source != BIAS:
            gene.enabled = rng.random() < rates.reenable_rate


@kernel(_nrt=False)
def _mutate_weights(child: np.ndarray, rates: Rates, rng: np.random.Generator) -> None:
    """Perturb or replace a random fraction of the enabled genes' weights."""
    # The distance from one mutated gene to the next is geometric. Drawing it spares a draw for every gene between.
    skip_scale = -1 / np.log1p(-min(rates.mutated_weight_fraction, ALMOST_ONE))
    i = int(rng.standard_exponential() * skip_scale)
    while i < len(child):
        gene = child[i]
        if gene.enabled:
            if rng.random() < rates.perturbation_rate:
                gene.weight += rates.perturbation_scale * rng.standard_normal()
            else:
                gene.weight = rates.initial_weight_scale * rng.standard_normal()
        i += 1 + int(rng.standard_exponential() * skip_scale)


@kernel(_nrt=False)
def _mutate_activations(child: np.ndarray, rates: Rates, rng: np.random.Generator) -> None:
    for i in range(len(child)):
        if child[i].source == BIAS and _happens(rates.activation_mutation_rate, rng):
            child[i].activation = _one_of(rates.activation_options, rng)


@kernel(_nrt=False)
def _insert(
    child: np.ndarray, size: int, source: int, target: int, weight: float, enabled: bool = True, activation: int = 0
) -> int:
    key = innovation(source, target)
    i = size
    while i > 0 and innovation(child[i - 1].source, child[i - 1].target) > key:
        child[i] = child[i - 1]
        i -= 1
    gene = child[i]
    gene.source = source
    gene.target = target
    gene.weight = weight
    gene.enabled = enabled
    gene.activation = activation
    return size + 1


@kernel
def _add_connection(
    child: np.ndarray, size: int, inputs: int, outputs: int, rates: Rates, rng: np.random.Generator
) -> int:
    """Join two nodes that are not joined yet. In a feed-forward network, none starts at an output or closes a cycle."""
    genes = child[:size]
    targets = [int64(gene.target) for gene in genes if gene.source == BIAS]  # the outputs, and then the hidden nodes
    inner_sources = targets if rates.recurrent else targets[outputs:]
    if not inner_sources and size >= (inputs + 1) * outputs:  # every input already feeds every output
        return size
    for _ in range(ATTEMPTS):
        choice = _random_below(inputs + len(inner_sources), rng)
        source = 1 + choice if choice < inputs else inner_sources[choice - inputs]
        target = targets[_random_below(len(targets), rng)]
        exists = False
        for gene in genes:
            exists |= gene.source == source and gene.target == target
        if exists:
            continue
        if source <= inputs or rates.recurrent or not _reaches(genes, target, source):
            return _insert(child, size, source, target, weight=rates.initial_weight_scale * rng.standard_normal())
    return size


@kernel
def _reaches(genes: np.ndarray, start: int, goal: int) -> bool:
    """Whether a path leads from `start` to `goal`. Disabled connections count, since they may be enabled again."""
    reached = [start]
    for node in reached:  # a breadth-first search: the list grows as it is read
        if node == goal:
            return True
        for gene in genes:
            if gene.source == node and gene.target not in reached:
                reached.append(int64(gene.target))
    return False


@kernel
def _add_node(
    child: np.ndarray, size: int, first_new_node: int, splits: np.ndarray, rates: Rates, rng: np.random.Generator
) -> int:
    """Split an enabled connection. The half into the new node has a weight of 1, and the other half the old weight."""
    for _ in range(ATTEMPTS):
        gene = child[_random_below(size, rng)]
        if not gene.enabled or gene.source == BIAS:
            continue
        # `gene` is a view, and the insertions move what is under it.
        source = int64(gene.source)
        target = int64(gene.target)
        weight = np.float64(gene.weight)
        gene.enabled = False

        node = first_new_node + _record_split(splits, innovation(source, target))
        activation = _one_of(rates.hidden_activations, rng)
        size = _insert(child, size, BIAS, node, weight=0.0, enabled=rates.use_bias, activation=activation)
        size = _insert(child, size, source, node, weight=1.0)
        return _insert(child, size, node, target, weight=weight)
    return size


@kernel(_nrt=False)
def _record_split(splits: np.ndarray, key: int) -> int:
    """The position of a connection among those that were split in this generation, to which it is added if new.

    Children that split the same connection so get the same node, and their genes match in later crossovers.
    """
    position = 0
    while splits[position] != UNUSED and splits[position] != key:
        position += 1
    splits[position] = key
    return position


@kernel
def _delete_connection(child: np.ndarray, size: int, rng: np.random.Generator) -> int:
    """Delete a random gene, other than a bias gene."""
    candidates = [i for i in range(size) if child[i].source != BIAS]
    if not candidates:
        return size
    deleted = candidates[_random_below(len(candidates), rng)]
    for i in range(deleted, size - 1):
        child[i] = child[i + 1]
    return size - 1


@kernel
def _delete_node(child: np.ndarray, size: int, outputs: int, rng: np.random.Generator) -> int:
    """Delete a random hidden node, with all its connections."""
    nodes = [int64(gene.target) for gene in child[:size] if gene.source == BIAS]
    hidden = nodes[outputs:]
    if not hidden:
        return size
    deleted = hidden[_random_below(len(hidden), rng)]
    kept = 0
    for i in range(size):
        if deleted not in (child[i].source, child[i].target):
            child[kept] = child[i]
            kept += 1
    return kept

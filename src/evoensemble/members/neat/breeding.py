"""Crossover and mutation, for a whole generation in one call."""

from typing import Any, NamedTuple

import numpy as np

from evoensemble.members.neat.genes import BIAS, GENE, age
from evoensemble.utils.compiled import kernel

int64: Any = np.int64  # to Numba, `int` would leave a 32-bit number as it is
MOST_NEW_GENES = 4
"""A new node brings three, and a new connection one."""
ATTEMPTS = 20
UNCHANGED = -1
"""In place of a second parent: the child is a copy."""


class Rates(NamedTuple):
    """The evolution settings of the same names, with activations as numbers."""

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


@kernel(inline="always")
def _happens(chance: float, rng: np.random.Generator) -> bool:
    """What is switched off draws no number, and so leaves the rest of a run as it was."""
    return chance > 0 and rng.random() < chance


@kernel(inline="always")
def _one_of(options: np.ndarray, rng: np.random.Generator) -> int:
    return options[int(rng.random() * len(options)) if len(options) > 1 else 0]


@kernel(_nrt=False)
def _cross(child: np.ndarray, other: np.ndarray, rates: Rates, rng: np.random.Generator) -> None:
    """`child` starts as the fitter parent, and keeps its structure, which is why it gains no cycle."""
    j = coins = 0
    for i in range(len(child)):
        gene = child[i]
        if i % 32 == 0:
            coins = int(rng.random() * 2**32)
        if j < len(other) and (other[j].source != gene.source or other[j].target != gene.target):
            while j < len(other) and age(other[j].source, other[j].target) < age(gene.source, gene.target):
                j += 1
        enabled = gene.enabled
        if j < len(other) and other[j].source == gene.source and other[j].target == gene.target:
            gene.weight = (gene.weight, other[j].weight)[(coins >> (i % 32)) & 1]
            enabled &= other[j].enabled
            j += 1
        if not enabled and gene.source != BIAS:
            gene.enabled = rng.random() < rates.reenable_rate


@kernel(_nrt=False)
def _mutate_weights(child: np.ndarray, rates: Rates, rng: np.random.Generator) -> None:
    gap = -1 / np.log1p(-min(rates.mutated_weight_fraction, 1 - 1e-15))  # jump from one mutated gene to the next
    i = int(rng.standard_exponential() * gap)
    while i < len(child):
        gene = child[i]
        if gene.enabled and rng.random() < rates.perturbation_rate:
            gene.weight += rates.perturbation_scale * rng.standard_normal()
        elif gene.enabled:
            gene.weight = rates.initial_weight_scale * rng.standard_normal()
        i += 1 + int(rng.standard_exponential() * gap)


@kernel(_nrt=False)
def _insert(
    child: np.ndarray, size: int, source: int, target: int, weight: float, enabled: bool, activation: int
) -> int:
    place = size
    while place and age(child[place - 1].source, child[place - 1].target) > age(source, target):
        child[place] = child[place - 1]
        place -= 1
    gene = child[place]
    gene.source, gene.target, gene.weight, gene.enabled, gene.activation = source, target, weight, enabled, activation
    return size + 1


@kernel
def _reaches(child: np.ndarray, start: int, goal: int) -> bool:
    """Disabled connections count, since they may be enabled again."""
    reached = [start]
    for node in reached:
        if node == goal:
            return True
        for gene in child:
            if gene.source == node and gene.target not in reached:
                reached.append(int64(gene.target))
    return False


@kernel
def _add_connection(
    child: np.ndarray, size: int, inputs: int, outputs: int, rates: Rates, rng: np.random.Generator
) -> int:
    genes = child[:size]
    nodes = [int64(gene.target) for gene in genes if gene.source == BIAS]
    senders = nodes if rates.recurrent else nodes[outputs:]
    for _ in range(ATTEMPTS if senders or size < (inputs + 1) * outputs else 0):
        source, target = 1 + int(rng.random() * (inputs + len(senders))), nodes[int(rng.random() * len(nodes))]
        if source > inputs:
            source = senders[source - inputs - 1]
        exists = False
        for gene in genes:
            exists |= gene.source == source and gene.target == target
        if not exists and (source <= inputs or rates.recurrent or not _reaches(genes, target, source)):
            return _insert(child, size, source, target, rates.initial_weight_scale * rng.standard_normal(), True, 0)
    return size


@kernel
def _add_node(
    child: np.ndarray, size: int, first: int, splits: np.ndarray, rates: Rates, rng: np.random.Generator
) -> int:
    """Children that split the same connection in one generation get the same node: `splits` lists those so far."""
    for _ in range(ATTEMPTS):
        gene = child[int(rng.random() * size)]
        if gene.enabled and gene.source != BIAS:
            source, target, weight, gene.enabled = int64(gene.source), int64(gene.target), gene.weight, False
            birth = 0
            while splits[birth] not in (0, age(source, target)):
                birth += 1
            splits[birth] = age(source, target)
            size = _insert(
                child, size, BIAS, first + birth, 0.0, rates.use_bias, _one_of(rates.hidden_activations, rng)
            )
            size = _insert(child, size, source, first + birth, 1.0, True, 0)
            return _insert(child, size, first + birth, target, np.float64(weight), True, 0)
    return size


@kernel
def _delete_connection(child: np.ndarray, size: int, rng: np.random.Generator) -> int:
    places = [place for place in range(size) if child[place].source != BIAS]
    if not places:
        return size
    for place in range(places[int(rng.random() * len(places))], size - 1):
        child[place] = child[place + 1]
    return size - 1


@kernel
def _delete_node(child: np.ndarray, size: int, outputs: int, rng: np.random.Generator) -> int:
    """A hidden one, with all its connections."""
    hidden = [int64(gene.target) for gene in child[:size] if gene.source == BIAS][outputs:]
    if not hidden:
        return size
    node, kept = hidden[int(rng.random() * len(hidden))], 0
    for place in range(size):
        if node not in (child[place].source, child[place].target):
            child[kept] = child[place]
            kept += 1
    return kept


@kernel(_nrt=False)
def _mutate_activations(child: np.ndarray, rates: Rates, rng: np.random.Generator) -> None:
    for place in range(len(child)):
        if child[place].source == BIAS and _happens(rates.activation_mutation_rate, rng):
            child[place].activation = _one_of(rates.activation_options, rng)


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
    """The genes and starts of the children of `parents` (children, 2), of whom the first is the fitter."""
    room = new_node = 0
    for genome in range(len(starts) - 1):
        newest = genes[starts[genome + 1] - 1]
        new_node = max(new_node, newest.source + 1, newest.target + 1)
    for fitter in parents[:, 0]:
        room += starts[fitter + 1] - starts[fitter] + MOST_NEW_GENES
    born, born_starts = np.zeros(room, GENE), np.zeros(len(parents) + 1, np.int64)
    splits = np.zeros(len(parents), np.int64)
    for number in range(len(parents)):
        fitter, other = parents[number, 0], parents[number, 1]
        child, size = born[born_starts[number] :], starts[fitter + 1] - starts[fitter]
        for i in range(size):
            child[i] = genes[starts[fitter] + i]
        if other != UNCHANGED:
            _cross(child[:size], genes[starts[other] : starts[other + 1]], rates, rng)
            if rng.random() < rates.weight_mutation_rate:
                _mutate_weights(child[:size], rates, rng)
            _mutate_activations(child[:size], rates, rng)
            if _happens(rates.delete_node_rate, rng):
                size = _delete_node(child, size, outputs, rng)
            if _happens(rates.delete_connection_rate, rng):
                size = _delete_connection(child, size, rng)
            if rng.random() < rates.add_node_rate:
                size = _add_node(child, size, new_node, splits, rates, rng)
            if rng.random() < rates.add_connection_rate:
                size = _add_connection(child, size, inputs, outputs, rates, rng)
        born_starts[number + 1] = born_starts[number] + size
    return born[: born_starts[-1]], born_starts

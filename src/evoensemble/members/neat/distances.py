"""NEAT's compatibility distance: c1 E/N + c2 D/N + c3 W, where W is the matching genes' mean weight difference.

Merging each pair of genomes takes a step for every gene of both. Here a group of genomes is first laid out by gene,
so that one look-up compares a gene with the whole group.
"""

import numpy as np

from evoensemble.members.neat.genes import age
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

GROUP = 16
ABSENT = 0
"""The row of a gene that none of the group has."""


@kernel(inline="always")
def _slot(keys: np.ndarray, key: int) -> int:
    """Where `key` is, or would go, in a hash table whose length is a power of two and whose empty slots hold 0."""
    last = len(keys) - 1
    slot = ((key * 0x2545F4914F6CDD1D) >> 36) & last
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & last
    return slot


@kernel(inline="always")
def _newer(genome: np.ndarray, other: np.ndarray) -> int:
    """How many of a genome's genes are newer than all of the other's."""
    newest, low, high = age(other[-1].source, other[-1].target), 0, len(genome)
    if age(genome[-1].source, genome[-1].target) <= newest:
        return 0
    while low < high:
        middle = (low + high) // 2
        is_newer = age(genome[middle].source, genome[middle].target) > newest
        low, high = (low, middle) if is_newer else (middle + 1, high)
    return len(genome) - low


@kernel
def _by_gene(genes: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A hash table of a group's genes, each slot's row, and (rows, 2, GROUP) who has that gene and at what weight."""
    total = starts[-1] - starts[0]
    slots = 2 << int(np.log2(total) + 1)
    keys, rows = np.zeros(slots, np.int64), np.zeros(slots, np.int32)
    table, used = np.empty((total + 1, 2, GROUP), np.float32), ABSENT
    for place in range(len(starts) - 1):
        for gene in genes[starts[place] : starts[place + 1]]:
            slot = _slot(keys, age(gene.source, gene.target))
            if rows[slot] == ABSENT:
                used += 1
                keys[slot], rows[slot], table[used] = age(gene.source, gene.target), used, 0
            table[rows[slot], 0, place], table[rows[slot], 1, place] = 1, gene.weight
    return keys, rows, table


@kernel
def distances(
    ones: np.ndarray,
    one_starts: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    coefficients: tuple[float, float, float],
    normalise: bool,
) -> np.ndarray:
    """(ones, genomes) from each genome of one population to each of another."""
    use_wide_vectors()
    out = np.empty((len(one_starts) - 1, len(starts) - 1))
    matching, differences = np.empty(GROUP, np.float32), np.empty(GROUP)
    for first in range(0, len(out), GROUP):
        bounds = one_starts[first : first + GROUP + 1]
        keys, rows, table = _by_gene(ones, bounds)
        for position in range(out.shape[1]):
            genome = genes[starts[position] : starts[position + 1]]
            matching[:], differences[:] = 0, 0
            for gene in genome:
                row, weight = rows[_slot(keys, age(gene.source, gene.target))], gene.weight
                if row != ABSENT:
                    for place in range(GROUP):
                        matching[place] += table[row, 0, place]
                        differences[place] += table[row, 0, place] * abs(table[row, 1, place] - weight)
            for place in range(len(bounds) - 1):
                one, matches = ones[bounds[place] : bounds[place + 1]], int(matching[place])
                excess = _newer(one, genome) + _newer(genome, one)
                disjoint = len(one) + len(genome) - excess - 2 * matches
                size = max(len(one), len(genome)) if normalise else 1
                structure = (coefficients[0] * excess + coefficients[1] * disjoint) / size
                out[first + place, position] = structure + coefficients[2] * differences[place] / matches
    return out

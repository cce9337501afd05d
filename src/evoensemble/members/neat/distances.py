"""NEAT's compatibility distance, c1 E/N + c2 D/N + c3 W, between all pairs of genomes of two populations.

E counts the excess genes, which are newer than all of the other genome's, and D the other genes that only one of the
two has. W is the mean absolute difference in weight of the matching genes, and N the length of the longer genome, or 1.

Merging each pair of genomes would take a step for every gene of both. Here a group of genomes is first indexed by
gene, so that one look-up compares another genome's gene with the whole group.
"""

import numpy as np

from evoensemble.members.neat.genes import innovation
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import use_wide_vectors

GROUP = 16
"""The genomes that are indexed together: as many as one vector holds."""
EMPTY = 0
"""The key of an unused bucket, which no gene has."""
ABSENT = 0
"""The row of a gene that none of the group has."""
# The two parts of a row of the group's table.
HAS_GENE = 0
WEIGHT = 1
# Multiplicative hashing: the high bits of the product are well mixed.
HASH_FACTOR = 0x2545F4914F6CDD1D
HASH_SHIFT = 36


@kernel(inline="always")
def _bucket(keys: np.ndarray, key: int) -> int:
    """Where `key` is, or would go, in a hash table with linear probing whose length is a power of two."""
    mask = len(keys) - 1
    bucket = ((key * HASH_FACTOR) >> HASH_SHIFT) & mask
    while keys[bucket] != key and keys[bucket] != EMPTY:
        bucket = (bucket + 1) & mask
    return bucket


@kernel(inline="always")
def _count_excess(genome: np.ndarray, other: np.ndarray) -> int:
    """How many of a genome's genes are newer than all of the other's."""
    newest = innovation(other[-1].source, other[-1].target)
    if innovation(genome[-1].source, genome[-1].target) <= newest:
        return 0
    low = 0
    high = len(genome)
    while low < high:
        middle = (low + high) // 2
        if innovation(genome[middle].source, genome[middle].target) > newest:
            high = middle
        else:
            low = middle + 1
    return len(genome) - low


@kernel
def _index_by_gene(genes: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Index the genomes, at most GROUP of them, that `starts` marks off.

    Returns
    -------
    keys, rows : ndarray of shape (buckets,)
        A hash table from a gene's innovation number to its row of `table`.
    table : ndarray of shape (distinct genes + 1 or more, 2, GROUP)
        For each gene and genome, whether the genome has the gene, as 1 or 0, and with what weight.
    """
    gene_count = starts[-1] - starts[0]
    buckets = 2 << int(np.log2(gene_count) + 1)  # so that it is under half full
    keys = np.zeros(buckets, np.int64)
    rows = np.zeros(buckets, np.int32)
    table = np.empty((gene_count + 1, 2, GROUP), np.float32)
    last_row = ABSENT
    for member in range(len(starts) - 1):
        for gene in genes[starts[member] : starts[member + 1]]:
            key = innovation(gene.source, gene.target)
            bucket = _bucket(keys, key)
            if rows[bucket] == ABSENT:
                last_row += 1
                keys[bucket] = key
                rows[bucket] = last_row
                table[last_row] = 0
            table[rows[bucket], HAS_GENE, member] = 1
            table[rows[bucket], WEIGHT, member] = gene.weight
    return keys, rows, table


@kernel
def distances(
    genes_a: np.ndarray,
    starts_a: np.ndarray,
    genes_b: np.ndarray,
    starts_b: np.ndarray,
    coefficients: tuple[float, float, float],
    normalise: bool,
) -> np.ndarray:
    """The compatibility distance from each genome of population a to each of population b.

    Parameters
    ----------
    genes_a, starts_a, genes_b, starts_b : ndarray
        The two populations. Any two genomes share at least their outputs' bias genes.
    coefficients : tuple of float
        c1, c2 and c3.
    normalise : bool
        Whether N is the length of the longer genome, or else 1.

    Returns
    -------
    ndarray of shape (genomes of a, genomes of b)
    """
    use_wide_vectors()
    excess_coefficient, disjoint_coefficient, weight_coefficient = coefficients
    out = np.empty((len(starts_a) - 1, len(starts_b) - 1))
    matching = np.empty(GROUP, np.float32)
    weight_differences = np.empty(GROUP)
    for first in range(0, len(out), GROUP):
        group_starts = starts_a[first : first + GROUP + 1]
        keys, rows, table = _index_by_gene(genes_a, group_starts)
        for b in range(out.shape[1]):
            genome_b = genes_b[starts_b[b] : starts_b[b + 1]]

            matching[:] = 0
            weight_differences[:] = 0
            for gene in genome_b:
                row = rows[_bucket(keys, innovation(gene.source, gene.target))]
                weight = gene.weight
                if row != ABSENT:
                    for member in range(GROUP):
                        has_gene = table[row, HAS_GENE, member]
                        matching[member] += has_gene
                        weight_differences[member] += has_gene * abs(table[row, WEIGHT, member] - weight)

            for member in range(len(group_starts) - 1):
                genome_a = genes_a[group_starts[member] : group_starts[member + 1]]
                matches = int(matching[member])
                excess = _count_excess(genome_a, genome_b) + _count_excess(genome_b, genome_a)
                disjoint = len(genome_a) + len(genome_b) - excess - 2 * matches
                size = max(len(genome_a), len(genome_b)) if normalise else 1
                structure = (excess_coefficient * excess + disjoint_coefficient * disjoint) / size
                out[first + member, b] = structure + weight_coefficient * weight_differences[member] / matches
    return out

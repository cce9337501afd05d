"""A genome is one sorted array of genes, and a population is its genomes end to end.

Node 0 is the constant 1. The inputs follow, then the outputs, then hidden nodes in the order of their birth. Every
output and hidden node has one gene from node 0, which holds its bias and its activation. A connection is known by
its two ends, and is as new as the newer of them, so no table of innovations is needed.
"""

from typing import Any

import numpy as np

from evoensemble.compute.compiled import kernel

GENE = np.dtype(
    [("source", "<i4"), ("target", "<i4"), ("weight", "<f4"), ("enabled", "?"), ("activation", "u1")], align=True
)
BIAS = 0


@kernel(inline="always")
def age(source: int, target: int) -> Any:
    """The key that genes are sorted by."""
    return (np.int64(max(source, target)) << 32) | (np.int64(min(source, target)) << 1) | (source > target)


def gene_order(genes: np.ndarray) -> np.ndarray:
    ends = genes["source"], genes["target"]
    return np.lexsort((np.greater(*ends), np.minimum(*ends), np.maximum(*ends)))


def sorted_genes(genes: np.ndarray) -> np.ndarray:
    return genes[gene_order(genes)]


@kernel(_nrt=False)
def distance(one: np.ndarray, other: np.ndarray, coefficients: tuple[float, float, float], normalise: bool) -> float:
    """c1 E/N + c2 D/N + c3 W, where W is the mean absolute difference of the matching genes' weights."""
    matching, difference = 0, 0.0
    for k in range(min(len(one), len(other))):  # genomes start alike, and this loop is far quicker than the merge
        if one[k].source != other[k].source or one[k].target != other[k].target:
            break
        difference += abs(one[k].weight - other[k].weight)
        matching += 1
    i = j = matching
    while i < len(one) and j < len(other):
        a, b = one[np.uint64(i)], other[np.uint64(j)]
        age_a, age_b = age(a.source, a.target), age(b.source, b.target)
        difference += abs(a.weight - b.weight) * (age_a == age_b)
        matching, i, j = matching + (age_a == age_b), i + (age_a <= age_b), j + (age_b <= age_a)
    excess, disjoint = len(one) - i + len(other) - j, i + j - 2 * matching
    size = max(len(one), len(other)) if normalise else 1
    return (coefficients[0] * excess + coefficients[1] * disjoint) / size + coefficients[2] * difference / matching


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
    out = np.empty((len(one_starts) - 1, len(starts) - 1))
    for genome in range(out.shape[1]):
        other = genes[starts[genome] : starts[genome + 1]]
        for one in range(len(out)):
            out[one, genome] = distance(ones[one_starts[one] : one_starts[one + 1]], other, coefficients, normalise)
    return out


@kernel
def gather(genes: np.ndarray, starts: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The genes and starts of the genomes at `positions`."""
    taken_starts = np.zeros(len(positions) + 1, np.int64)
    for place, position in enumerate(positions):
        taken_starts[place + 1] = taken_starts[place] + starts[position + 1] - starts[position]
    taken = np.empty(taken_starts[-1], GENE)
    for place, position in enumerate(positions):
        source, target = genes[starts[position] : starts[position + 1]], taken[taken_starts[place] :]
        for i in range(len(source)):
            target[i] = source[i]
    return taken, taken_starts

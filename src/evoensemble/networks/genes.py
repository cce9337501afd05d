"""A genome is one sorted array of genes, and a population is its genomes end to end.

Node 0 is the constant 1. The inputs follow, then the outputs, then hidden nodes in the order of their birth. Every
output and hidden node has one gene from node 0, which holds its bias and its activation. A connection is known by
its two ends, and is as new as the newer of them, so no table of innovations is needed.
"""

import numpy as np

from evoensemble.support.compiled import kernel

GENE = np.dtype(
    [("source", "<i4"), ("target", "<i4"), ("weight", "<f4"), ("enabled", "?"), ("activation", "u1")], align=True
)
BIAS = 0


@kernel(inline="always")
def age(source: int, target: int) -> int:
    """The key that genes are sorted by."""
    return (np.int64(max(source, target)) << 32) | (np.int64(min(source, target)) << 1) | (source > target)


def sorted_genes(genes: np.ndarray) -> np.ndarray:
    ends = genes["source"], genes["target"]
    return genes[np.lexsort((np.greater(*ends), np.minimum(*ends), np.maximum(*ends)))]


@kernel(_nrt=False)
def distance(one: np.ndarray, other: np.ndarray, coefficients: tuple[float, float, float], normalise: bool) -> float:
    """c1 E/N + c2 D/N + c3 W, where W is the mean absolute difference of the matching genes' weights."""
    i = j = matching = 0
    difference = 0.0
    while i < len(one) and j < len(other):
        a, b = one[i], other[j]
        if a.source == b.source and a.target == b.target:
            difference += abs(a.weight - b.weight)
            matching, i, j = matching + 1, i + 1, j + 1
        elif age(a.source, a.target) < age(b.source, b.target):
            i += 1
        else:
            j += 1
    excess, disjoint = len(one) - i + len(other) - j, i + j - 2 * matching
    size = max(len(one), len(other)) if normalise else 1
    return (coefficients[0] * excess + coefficients[1] * disjoint) / size + coefficients[2] * difference / matching


@kernel
def distances(
    one: np.ndarray, genes: np.ndarray, starts: np.ndarray, coefficients: tuple[float, float, float], normalise: bool
) -> np.ndarray:
    """(genomes,) from the genome `one` to each of a population."""
    out = np.empty(len(starts) - 1)
    for genome in range(len(out)):
        out[genome] = distance(one, genes[starts[genome] : starts[genome + 1]], coefficients, normalise)
    return out

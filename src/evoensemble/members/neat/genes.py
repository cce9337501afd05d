"""A genome is one sorted array of genes, and a population is its genomes end to end.

Node 0 is the constant 1. The inputs follow, then the outputs, then hidden nodes in the order of their birth. Every
output and hidden node has one gene from node 0, which holds its bias and its activation. A connection is known by
its two ends, and is as new as the newer of them, so no table of innovations is needed.
"""

from typing import Any

import numpy as np

from evoensemble.utils.compiled import kernel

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

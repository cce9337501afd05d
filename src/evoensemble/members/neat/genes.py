"""How genomes are stored.

A genome is one array of `GENE` records, sorted from the oldest to the newest. A population is its genomes end to end
in one array `genes`, with an array `starts` (genomes + 1,): genome `i` is `genes[starts[i] : starts[i + 1]]`.

Nodes are numbered. Node 0 is the constant 1. The inputs follow, then the outputs, and then the hidden nodes in the
order in which they arose. There are no separate node genes: every output and hidden node has one *bias gene*, a
connection from node 0, which also holds the node's activation.

With two inputs and one output, after a hidden node has split the connection from the first input::

    source  target  enabled
    0       3       yes      the output's bias gene
    1       3       no       the connection that was split
    2       3       yes
    0       4       yes      the hidden node's bias gene
    1       4       yes
    4       3       yes

A connection is identified by its two ends, and is as new as the newer of them, so no table of innovations is needed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoensemble.utils.compiled import kernel

GENE = np.dtype(
    [
        ("source", "<i4"),
        ("target", "<i4"),
        ("weight", "<f4"),
        ("enabled", "?"),
        ("activation", "u1"),  # a position in `activations.NAMES`, which only a bias gene uses
    ],
    align=True,
)
BIAS = 0
"""The constant node, and so the source of every bias gene."""


@kernel(inline="always")
def innovation(source: int, target: int) -> Any:
    """The positive int64 that stands for a connection's innovation number, and that genes are sorted by.

    From its high bits down, it holds the newer end, the older end, and the direction. A node's bias gene therefore
    comes before every other gene that touches the node.
    """
    return (np.int64(max(source, target)) << 32) | (np.int64(min(source, target)) << 1) | (source > target)


def gene_order(genes: np.ndarray) -> np.ndarray:
    """The positions that would sort one genome's genes by `innovation`."""
    source = genes["source"]
    target = genes["target"]
    return np.lexsort((source > target, np.minimum(source, target), np.maximum(source, target)))


def sorted_genes(genes: np.ndarray) -> np.ndarray:
    """One genome's genes, sorted by `innovation`."""
    return genes[gene_order(genes)]


def concatenate_genes(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays of genes end to end. They are joined as bytes, which NumPy copies much faster than records."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(GENE)


@kernel
def gather(genes: np.ndarray, starts: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `genes` and `starts` of a new population, made of copies of the genomes at `positions`."""
    new_starts = np.zeros(len(positions) + 1, np.int64)
    for new, old in enumerate(positions):
        new_starts[new + 1] = new_starts[new] + starts[old + 1] - starts[old]
    new_genes = np.empty(new_starts[-1], GENE)
    for new, old in enumerate(positions):
        genome = genes[starts[old] : starts[old + 1]]
        copy = new_genes[new_starts[new] :]
        for i in range(len(genome)):
            copy[i] = genome[i]
    return new_genes, new_starts

"""A population rearranged for evaluation: each network's nodes in topological order, each with its incoming links."""

from typing import NamedTuple

import numpy as np

from evoensemble.members.neat.genes import BIAS
from evoensemble.utils.compiled import kernel

NO_GENE = -1


class Wiring(NamedTuple):
    """The networks of a population, as flat arrays.

    While a network is evaluated, each of its values is held in a *slot*. Slot 0 holds the constant 1. The inputs
    follow, then the outputs, and then the hidden nodes, without the gaps that their numbers have. A *link* is an
    enabled gene, so a bias is a link from slot 0. In plain Python, the forward pass is::

        for node in range(node_starts[genome], node_starts[genome + 1]):
            links = slice(link_starts[node], link_starts[node + 1])
            values[slots[node]] = activate(activations[node], weights[links] @ values[sources[links]])

    Attributes
    ----------
    node_starts : ndarray of shape (genomes + 1,)
        Where each genome's output and hidden nodes begin.
    slots : ndarray of shape (nodes,)
        The slot that each node fills.
    activations : ndarray of shape (nodes,)
        Positions in `activations.NAMES`.
    link_starts : ndarray of shape (nodes + 1,)
        Where each node's incoming links begin. They are in the order of their genes, so a bias comes first.
    sources : ndarray of shape (links,)
        The slot that each link reads.
    weights : ndarray of shape (links,)
        Copies of the genes' weights, which training changes in place.
    genes : ndarray of shape (links,)
        Each link's position among the population's genes, by which trained weights are written back.
    inputs, outputs : int
        How many each network has.
    width : int
        The most slots that any genome needs.
    """

    node_starts: np.ndarray
    slots: np.ndarray
    activations: np.ndarray
    link_starts: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    genes: np.ndarray
    inputs: int
    outputs: int
    width: int


class _Graph(NamedTuple):
    """Scratch arrays for one genome at a time. A node's *rank* is its position among the outputs and hidden nodes."""

    # By rank:
    numbers: np.ndarray
    activations: np.ndarray
    link_counts: np.ndarray
    waiting_for: np.ndarray  # how many of the node's sources are not in `order` yet
    first_outgoing: np.ndarray  # a gene, which starts a linked list that `next_outgoing` continues
    # By gene:
    source_slots: np.ndarray
    target_ranks: np.ndarray
    next_outgoing: np.ndarray
    # The ranks, in the order of evaluation:
    order: np.ndarray


@kernel
def wire(genes: np.ndarray, starts: np.ndarray, inputs: int, outputs: int, recurrent: bool) -> Wiring:
    """Rearrange a population for evaluation.

    Parameters
    ----------
    genes, starts : ndarray
        The population.
    inputs, outputs : int
        How many each network has.
    recurrent : bool
        Whether nodes read the values of the step before. If so, they stay in the order of their slots, and may
        form cycles. Otherwise a cycle raises a ValueError.
    """
    # No population has more nodes, or more links, than genes. The arrays are cut to size at the end.
    node_starts = np.zeros(len(starts), np.int64)
    slots = np.empty(len(genes), np.int32)
    activations = np.empty(len(genes), np.uint8)
    link_starts = np.empty(len(genes) + 1, np.int64)
    sources = np.empty(len(genes), np.uint32)
    weights = np.empty(len(genes), np.float32)
    gene_positions = np.empty(len(genes), np.int32)

    longest = np.max(starts[1:] - starts[:-1])
    graph = _empty_graph(longest)
    next_link = np.empty(longest, np.int64)  # by rank, where the node's next incoming link goes
    link_starts[0] = 0
    node = 0
    width = 0
    for position in range(len(starts) - 1):
        genome = genes[starts[position] : starts[position + 1]]
        node_count = _read_graph(genome, inputs, outputs, recurrent, graph)
        _sort_topologically(graph, node_count)

        for turn in range(node_count):
            rank = graph.order[turn]
            slots[node] = inputs + 1 + rank
            activations[node] = graph.activations[rank]
            next_link[rank] = link_starts[node]
            link_starts[node + 1] = link_starts[node] + graph.link_counts[rank]
            node += 1
        node_starts[position + 1] = node
        width = max(width, inputs + 1 + node_count)

        for i in range(len(genome)):
            if genome[i].enabled:
                rank = graph.target_ranks[i]
                link = next_link[rank]
                next_link[rank] += 1
                sources[link] = graph.source_slots[i]
                weights[link] = genome[i].weight
                gene_positions[link] = starts[position] + i

    link_count = link_starts[node]
    return Wiring(
        node_starts=node_starts,
        slots=slots[:node],
        activations=activations[:node],
        link_starts=link_starts[: node + 1],
        sources=sources[:link_count],
        weights=weights[:link_count],
        genes=gene_positions[:link_count],
        inputs=inputs,
        outputs=outputs,
        width=width,
    )


@kernel
def _empty_graph(size: int) -> _Graph:
    return _Graph(
        numbers=np.empty(size, np.int64),
        activations=np.empty(size, np.int64),
        link_counts=np.empty(size, np.int64),
        waiting_for=np.empty(size, np.int64),
        first_outgoing=np.empty(size, np.int64),
        source_slots=np.empty(size, np.int64),
        target_ranks=np.empty(size, np.int64),
        next_outgoing=np.empty(size, np.int64),
        order=np.empty(size, np.int64),
    )


@kernel(_nrt=False)
def _read_graph(genome: np.ndarray, inputs: int, outputs: int, recurrent: bool, graph: _Graph) -> int:
    """Fill all of `graph` but its order, and return the number of output and hidden nodes."""
    node_count = 0
    for i in range(len(genome)):  # one pass will do, as a node's bias gene comes before every other that touches it
        gene = genome[i]
        if gene.source == BIAS:
            graph.numbers[node_count] = gene.target
            graph.activations[node_count] = gene.activation
            graph.link_counts[node_count] = 0
            graph.waiting_for[node_count] = 0
            graph.first_outgoing[node_count] = NO_GENE
            node_count += 1
        if not gene.enabled:
            continue
        target = _rank(gene.target, graph.numbers, node_count, inputs, outputs)
        graph.target_ranks[i] = target
        graph.link_counts[target] += 1
        if gene.source <= inputs:
            graph.source_slots[i] = gene.source
            continue
        source = _rank(gene.source, graph.numbers, node_count, inputs, outputs)
        graph.source_slots[i] = inputs + 1 + source
        if not recurrent:
            graph.next_outgoing[i] = graph.first_outgoing[source]
            graph.first_outgoing[source] = i
            graph.waiting_for[target] += 1
    return node_count


@kernel(inline="always")
def _rank(node: int, numbers: np.ndarray, count: int, inputs: int, outputs: int) -> int:
    """The position of `node` among the first `count` of a genome's sorted node `numbers`."""
    if node <= inputs + outputs:
        return node - inputs - 1
    if node == numbers[count - 1]:  # one end of every gene is the newest node so far
        return count - 1
    low = outputs
    high = count - 1
    while low < high:
        middle = (low + high) // 2
        if numbers[middle] < node:
            low = middle + 1
        else:
            high = middle
    return low


@kernel(_nrt=False)
def _sort_topologically(graph: _Graph, node_count: int) -> None:
    """Fill `graph.order` by Kahn's algorithm: a node joins it once all its sources have had their turn."""
    ordered = 0
    for rank in range(node_count):
        if not graph.waiting_for[rank]:
            graph.order[ordered] = rank
            ordered += 1
    for turn in range(node_count):
        if turn == ordered:
            raise ValueError("a genome holds a cycle")
        gene = graph.first_outgoing[graph.order[turn]]
        while gene != NO_GENE:
            target = graph.target_ranks[gene]
            graph.waiting_for[target] -= 1
            if not graph.waiting_for[target]:
                graph.order[ordered] = target
                ordered += 1
            gene = graph.next_outgoing[gene]

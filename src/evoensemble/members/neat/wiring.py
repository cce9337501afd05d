"""Genomes laid out for evaluation: nodes in an order that works, each with its incoming links side by side."""

from typing import NamedTuple

import numpy as np

from evoensemble.members.neat.genes import BIAS
from evoensemble.utils.compiled import kernel


class Wiring(NamedTuple):
    """A slot holds a node's value. Slot 0 holds the constant 1, and the inputs and the outputs follow."""

    node_starts: np.ndarray
    """(genomes + 1,)"""
    slots: np.ndarray
    """(nodes,)"""
    activations: np.ndarray
    """(nodes,)"""
    link_starts: np.ndarray
    """(nodes + 1,)"""
    sources: np.ndarray
    """(links,) slots."""
    weights: np.ndarray
    """(links,)"""
    genes: np.ndarray
    """(links,) positions among the population's genes."""
    inputs: int
    outputs: int
    width: int
    """The most slots that any genome needs."""


@kernel(inline="always")
def _place(node: int, nodes: np.ndarray, count: int, inputs: int, outputs: int) -> int:
    """The position of `node` among the first `count` of a genome's sorted `nodes`."""
    if node <= inputs + outputs:
        return node - inputs - 1
    if node == nodes[count - 1]:  # as one end of every gene is
        return count - 1
    low, high = outputs, count - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if nodes[middle] < node else (low, middle)
    return low


@kernel
def wire(genes: np.ndarray, starts: np.ndarray, inputs: int, outputs: int, recurrent: bool) -> Wiring:
    """A `recurrent` network's nodes read the values of the step before, so they stay in the order of their slots."""
    total, longest = len(genes), np.max(starts[1:] - starts[:-1])
    node_starts, link_starts = np.zeros(len(starts), np.int64), np.empty(total + 1, np.int64)
    slots, activations = np.empty(total, np.int32), np.empty(total, np.uint8)
    sources, weights, origins = np.empty(total, np.uint32), np.empty(total, np.float32), np.empty(total, np.int32)
    work = np.empty((9, longest), np.int64)
    nodes, kinds, cursors, unmet, ready = work[0], work[1], work[2], work[3], work[4]
    source_slots, targets = work[5], work[6]
    first_out, next_out = work[7], work[8]  # each node's outgoing genes, as a linked list
    node = link = width = link_starts[0] = 0
    for genome in range(len(starts) - 1):
        own, count = genes[starts[genome] : starts[genome + 1]], 0
        for g in range(len(own)):  # a node's bias gene comes before every other that touches it
            gene = own[g]
            if gene.source == BIAS:
                nodes[count], kinds[count] = gene.target, gene.activation
                cursors[count], unmet[count], first_out[count] = 0, 0, -1
                count += 1
            if gene.enabled:
                targets[g], source_slots[g] = _place(gene.target, nodes, count, inputs, outputs), gene.source
                cursors[targets[g]] += 1
                if gene.source > inputs:
                    source = _place(gene.source, nodes, count, inputs, outputs)
                    source_slots[g] = inputs + 1 + source
                    if not recurrent:
                        next_out[g], first_out[source] = first_out[source], g
                        unmet[targets[g]] += 1
        found = 0
        for place in range(count):
            if not unmet[place]:
                ready[found], found = place, found + 1
        for turn in range(count):  # Kahn's algorithm: a node is ready once all its sources have had their turn
            if turn == found:
                raise ValueError("a genome holds a cycle")
            place = ready[turn]
            slots[node], activations[node] = inputs + 1 + place, kinds[place]
            link, cursors[place] = link + cursors[place], link
            node += 1
            link_starts[node], g = link, first_out[place]
            while g >= 0:
                unmet[targets[g]] -= 1
                if not unmet[targets[g]]:
                    ready[found], found = targets[g], found + 1
                g = next_out[g]
        for g in range(len(own)):
            if own[g].enabled:
                at = cursors[targets[g]]
                sources[at], weights[at], origins[at] = source_slots[g], own[g].weight, starts[genome] + g
                cursors[targets[g]] += 1
        node_starts[genome + 1], width = node, max(width, inputs + 1 + count)
    links = sources[:link], weights[:link], origins[:link]
    return Wiring(
        node_starts, slots[:node], activations[:node], link_starts[: node + 1], *links, inputs, outputs, width
    )

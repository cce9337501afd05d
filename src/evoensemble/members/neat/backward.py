"""Gradient descent on NEAT genomes' weights."""

import numpy as np

from evoensemble.compute.compiled import kernel
from evoensemble.compute.fastmath import F, exp
from evoensemble.members.neat.activations import activate, scale_by_slope
from evoensemble.members.neat.forward import LANES, sum_node
from evoensemble.members.neat.wiring import Wiring


@kernel(inline="always")
def _softmax_errors(wiring: Wiring, labels: np.ndarray, weights: np.ndarray, work: np.ndarray) -> None:
    values, sums, errors, outputs = work[0], work[1], work[2], wiring.inputs + 1
    top, total = sums[0], errors[0]
    for i in range(LANES):
        top[i], total[i] = F(-3e38), F(0)
    for c in range(wiring.outputs):
        logits = values[outputs + c]
        for i in range(LANES):
            top[i] = max(top[i], logits[i])
    for c in range(wiring.outputs):
        logits, error = values[outputs + c], errors[outputs + c]
        for i in range(LANES):
            error[i] = exp(max(logits[i] - top[i], F(-30)))
            total[i] += error[i]
    for c in range(wiring.outputs):
        error = errors[outputs + c]
        for i in range(LANES):
            error[i] = weights[i] * (error[i] / total[i] - F(labels[i] == c))


@kernel(_nrt=False)
def add_gradient(
    wiring: Wiring, genome: int, labels: np.ndarray, weights: np.ndarray, work: np.ndarray, gradient: np.ndarray
) -> None:
    """Add to `gradient` (links,) that of the weighted cross-entropy on LANES rows.

    For one output, the loss is half its squared error.
    `work` is (3, slots, LANES). Its first part holds the rows' constant and inputs.
    """
    values, sums, errors = work[0], work[1], work[2]
    first, last, outputs = wiring.node_starts[genome], wiring.node_starts[genome + 1], wiring.inputs + 1
    for node in range(first, last):
        slot = wiring.slots[node]
        sum_node(wiring, node, values)
        for i in range(LANES):
            sums[slot, i], errors[slot, i] = values[slot, i], F(0)
        activate(wiring.activations[node], values[slot], LANES)

    if wiring.outputs == 1:
        for i in range(LANES):
            errors[outputs, i] = weights[i] * (values[outputs, i] - F(labels[i]))
    else:
        _softmax_errors(wiring, labels, weights, work)

    for node in range(last - 1, first - 1, -1):
        slot = wiring.slots[node]
        error = errors[slot]
        scale_by_slope(wiring.activations[node], sums[slot], values[slot], error)
        for link in range(wiring.link_starts[node], wiring.link_starts[node + 1]):
            source, slope = wiring.sources[link], F(0)
            incoming = values[source]
            for i in range(LANES):
                slope += error[i] * incoming[i]
            gradient[link] += slope
            if source >= outputs:
                earlier, weight = errors[source], wiring.weights[link]
                for i in range(LANES):
                    earlier[i] += weight * error[i]


@kernel
def descend(
    wiring: Wiring,
    genomes: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    rate: float,
    work: np.ndarray,
) -> None:
    """Change the wiring's weights by one step for each of `batches` (steps, genomes' turns, LANES) of row numbers."""
    gradient, weights = np.zeros(len(wiring.weights), np.float32), np.full(LANES, F(1 / LANES))
    work[0, 0] = 1
    for step in range(len(batches)):
        for turn in range(batches.shape[1]):
            batch = batches[step, turn]
            for i in range(LANES):
                for column in range(wiring.inputs):
                    work[0, 1 + column, i] = features[batch[i], column]
            truth = labels[batch]
            for genome in genomes[turn :: batches.shape[1]]:
                add_gradient(wiring, genome, truth, weights, work, gradient)
        for link in range(len(gradient)):
            wiring.weights[link] -= rate * min(max(gradient[link], -1), 1)
            gradient[link] = 0

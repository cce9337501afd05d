"""Gradient descent on NEAT genomes' weights."""

import numpy as np

from evoensemble.members.neat.activations import activate, scale_by_slope
from evoensemble.members.neat.forward import LANES, sum_node
from evoensemble.members.neat.wiring import Wiring
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp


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


@kernel(inline="always")
def pass_forward(wiring: Wiring, genome: int, work: np.ndarray) -> None:
    """`work` (3, slots, LANES) is values, sums and errors. The values start with the rows' constant and inputs."""
    values, sums, errors = work[0], work[1], work[2]
    for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
        slot = wiring.slots[node]
        sum_node(wiring, node, values)
        for i in range(LANES):
            sums[slot, i], errors[slot, i] = values[slot, i], F(0)
        activate(wiring.activations[node], values[slot], LANES)


@kernel(inline="always")
def pass_back(wiring: Wiring, genome: int, work: np.ndarray, gradient: np.ndarray) -> None:
    """Add to `gradient` (links,), once `work` holds the outputs' errors."""
    values, sums, errors = work[0], work[1], work[2]
    for node in range(wiring.node_starts[genome + 1] - 1, wiring.node_starts[genome] - 1, -1):
        slot = wiring.slots[node]
        error = errors[slot]
        scale_by_slope(wiring.activations[node], sums[slot], values[slot], error)
        for link in range(wiring.link_starts[node], wiring.link_starts[node + 1]):
            source, slope = wiring.sources[link], F(0)
            incoming = values[source]
            for i in range(LANES):
                slope += error[i] * incoming[i]
            gradient[link] += slope
            if source > wiring.inputs:
                earlier, weight = errors[source], wiring.weights[link]
                for i in range(LANES):
                    earlier[i] += weight * error[i]


@kernel(inline="always")
def load_rows(features: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Start `values` (slots, LANES) with the constant and the inputs of LANES `rows`."""
    for i in range(LANES):
        values[0, i], row = 1, features[rows[i]]
        for column in range(len(row)):
            values[1 + column, i] = row[column]


# Left as a call, it would sum in one order when just compiled, and in another when loaded with its caller.
@kernel(_nrt=False, forceinline=True)
def add_gradient(
    wiring: Wiring,
    genome: int,
    labels: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    gradient: np.ndarray,
    is_absolute: bool = False,
) -> None:
    """Add to `gradient` (links,) that of the weighted cross-entropy on LANES rows.

    For one output, the loss is its absolute error, or else half its squared error.
    """
    pass_forward(wiring, genome, work)
    if wiring.outputs == 1:
        for i in range(LANES):
            error = work[0, wiring.inputs + 1, i] - F(labels[i])
            work[2, wiring.inputs + 1, i] = weights[i] * (np.sign(error) if is_absolute else error)
    else:
        _softmax_errors(wiring, labels, weights, work)
    pass_back(wiring, genome, work, gradient)


@kernel
def descend(
    wiring: Wiring,
    genomes: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    rate: float,
    work: np.ndarray,
    is_absolute: bool = False,
) -> None:
    """Change the wiring's weights by one step for each of `batches` (steps, genomes' turns, LANES) of row numbers."""
    gradient, weights = np.zeros(len(wiring.weights), np.float32), np.full(LANES, F(1 / LANES))
    for step in range(len(batches)):
        for turn in range(batches.shape[1]):
            batch = batches[step, turn]
            load_rows(features, batch, work[0])
            truth = labels[batch]
            for genome in genomes[turn :: batches.shape[1]]:
                add_gradient(wiring, genome, truth, weights, work, gradient, is_absolute)
        for link in range(len(gradient)):
            wiring.weights[link] -= rate * min(max(gradient[link], -1), 1)
            gradient[link] = 0

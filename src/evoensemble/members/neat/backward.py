"""Backpropagation through NEAT networks, and gradient descent on their weights.

A batch is one block of rows (see `forward`). The kernels share a scratch array `work` (3, slots, LANES), from
`new_values(wiring, 3)`, whose three parts are named below.
"""

import numpy as np

from evoensemble.members.neat.activations import activate, scale_by_derivative
from evoensemble.members.neat.forward import LANES, sum_node
from evoensemble.members.neat.genes import BIAS
from evoensemble.members.neat.wiring import Wiring
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp

VALUES = 0
"""Each node's value after its activation."""
SUMS = 1
"""Each node's value before its activation."""
ERRORS = 2
"""The derivative of the loss by each node's value."""
WORK_PARTS = 3

BELOW_ANY_LOGIT = -3e38
LOWEST_LOG_PROBABILITY = -30
"""A floor that keeps denormal numbers, which are slow, out of the gradient."""
GRADIENT_CLIP = 1


@kernel(inline="always")
def load_rows(features: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Put the constant, and the `features` of the first LANES positions in `rows`, into a block's `values`."""
    for lane in range(LANES):
        values[BIAS, lane] = 1
        row = features[rows[lane]]
        for column in range(len(row)):
            values[1 + column, lane] = row[column]


@kernel(inline="always")
def pass_forward(wiring: Wiring, genome: int, work: np.ndarray) -> None:
    """Run one network on the rows that `load_rows` put in `work[VALUES]`. Keep its sums, and clear its errors."""
    values = work[VALUES]
    sums = work[SUMS]
    errors = work[ERRORS]
    for node in range(wiring.node_starts[genome], wiring.node_starts[genome + 1]):
        slot = wiring.slots[node]
        sum_node(wiring, node, values)
        for lane in range(LANES):
            sums[slot, lane] = values[slot, lane]
            errors[slot, lane] = F(0)
        activate(wiring.activations[node], values[slot], LANES)


@kernel(inline="always")
def pass_back(wiring: Wiring, genome: int, work: np.ndarray, gradient: np.ndarray) -> None:
    """Backpropagate the outputs' errors in `work`, and add the weights' derivatives to `gradient` (links,)."""
    values = work[VALUES]
    sums = work[SUMS]
    errors = work[ERRORS]
    for node in range(wiring.node_starts[genome + 1] - 1, wiring.node_starts[genome] - 1, -1):
        slot = wiring.slots[node]
        error = errors[slot]
        scale_by_derivative(wiring.activations[node], sums[slot], values[slot], error)
        for link in range(wiring.link_starts[node], wiring.link_starts[node + 1]):
            source = wiring.sources[link]
            incoming = values[source]
            derivative = F(0)
            for lane in range(LANES):
                derivative += error[lane] * incoming[lane]
            gradient[link] += derivative
            if source > wiring.inputs:  # the constant and the inputs need no errors
                source_error = errors[source]
                weight = wiring.weights[link]
                for lane in range(LANES):
                    source_error[lane] += weight * error[lane]


@kernel(inline="always")
def _set_softmax_errors(wiring: Wiring, labels: np.ndarray, weights: np.ndarray, work: np.ndarray) -> None:
    """The errors of the outputs under the log loss: each row's probabilities less its one-hot label, weighted."""
    values = work[VALUES]
    errors = work[ERRORS]
    first_output = wiring.inputs + 1
    # The constant has no sum and no error, so its slots are free to use.
    largest = work[SUMS, BIAS]
    total = work[ERRORS, BIAS]
    for lane in range(LANES):
        largest[lane] = F(BELOW_ANY_LOGIT)
        total[lane] = F(0)
    for output in range(wiring.outputs):
        logits = values[first_output + output]
        for lane in range(LANES):
            largest[lane] = max(largest[lane], logits[lane])
    for output in range(wiring.outputs):
        logits = values[first_output + output]
        error = errors[first_output + output]
        for lane in range(LANES):
            error[lane] = exp(max(logits[lane] - largest[lane], F(LOWEST_LOG_PROBABILITY)))
            total[lane] += error[lane]
    for output in range(wiring.outputs):
        error = errors[first_output + output]
        for lane in range(LANES):
            error[lane] = weights[lane] * (error[lane] / total[lane] - F(labels[lane] == output))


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
    """Add the gradient of one network's loss on the block in `work`.

    Parameters
    ----------
    wiring : Wiring
    genome : int
    labels, weights : ndarray of shape (LANES,)
        Of the block's rows.
    work : ndarray of shape (3, slots, LANES)
    gradient : ndarray of shape (links,)
        Added to, at this network's links.
    is_absolute : bool
        For one output, whether the loss is the absolute error, or else half the squared error. For more outputs it
        is the log loss.
    """
    pass_forward(wiring, genome, work)
    if wiring.outputs == 1:
        slot = wiring.inputs + 1
        for lane in range(LANES):
            error = work[VALUES, slot, lane] - F(labels[lane])
            work[ERRORS, slot, lane] = weights[lane] * (np.sign(error) if is_absolute else error)
    else:
        _set_softmax_errors(wiring, labels, weights, work)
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
    """Train some networks, each alone, by stochastic gradient descent with clipping. This changes `wiring.weights`.

    Parameters
    ----------
    wiring : Wiring
    genomes : ndarray of int
        The positions of the networks to train.
    features : ndarray of shape (rows, inputs)
    labels : ndarray of shape (rows,)
    batches : ndarray of shape (steps, groups, LANES)
        Positions of rows. The networks are dealt into the groups in turn, and a group shares each step's batch.
    rate : float
        The learning rate.
    work : ndarray of shape (3, slots, LANES)
    is_absolute : bool
        As for `add_gradient`.
    """
    gradient = np.zeros(len(wiring.weights), np.float32)
    row_weights = np.full(LANES, F(1 / LANES))
    groups = batches.shape[1]
    for step in range(len(batches)):
        for group in range(groups):
            batch = batches[step, group]
            load_rows(features, batch, work[VALUES])
            batch_labels = labels[batch]
            for genome in genomes[group::groups]:
                add_gradient(wiring, genome, batch_labels, row_weights, work, gradient, is_absolute)
        for link in range(len(gradient)):
            wiring.weights[link] -= rate * min(max(gradient[link], -GRADIENT_CLIP), GRADIENT_CLIP)
            gradient[link] = 0

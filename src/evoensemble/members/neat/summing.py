"""Ensembles whose prediction is the sum of their networks' outputs: scaling a genome to join one, and refitting one."""

import math
from typing import Any, NamedTuple

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.weights import class_balanced, or_ones
from evoensemble.members.neat.backward import VALUES, WORK_PARTS, add_gradient, load_rows
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE, gene_order, sorted_genes
from evoensemble.members.neat.wiring import Wiring, wire
from evoensemble.metrics.losses import loss_for
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F

WEIGHT_BITS = 11
"""The bits of precision that a weight keeps. Any more would only make a stored model larger."""

LEARNING_RATE = 0.003
WARMUP_STEPS = 20
MOST_STEPS_PER_PASS = 500
RIDGE = 3.0
"""The penalty on the squared weights, against the loss summed over the rows."""
ADAM_BETA_1 = 0.9
ADAM_BETA_2 = 0.99
ADAM_EPSILON = 1e-16


class Refit(NamedTuple):
    """How the chosen members of an ensemble are to be trained together."""

    passes: int
    """How many passes over the rows to train for."""
    is_balanced: bool
    """Whether each class has the same total weight."""
    loss_name: str | None = None
    """By default, the log loss for classes and the squared error for a numeric target."""


def scaled(genome: np.ndarray, shape: tuple[int, int], scales: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """A genome whose outputs are `biases + scales * outputs`, without the genes that have no effect.

    The old outputs become hidden nodes, and each feeds a new, linear output.

    Parameters
    ----------
    genome : ndarray of GENE
    shape : tuple of (int, int)
        The numbers of inputs and outputs.
    scales, biases : ndarray of shape (outputs,)
    """
    inputs, outputs = shape
    output_nodes = inputs + 1 + np.arange(outputs)
    genes = genome[genome["enabled"] | (genome["source"] == BIAS)]
    nodes = _with_ancestors(output_nodes, genes, inputs)
    genes = genes[np.isin(genes["target"], nodes)]

    first_hidden = inputs + 1 + outputs
    for end in ("source", "target"):
        genes[end] = np.where(genes[end] > inputs, first_hidden + nodes.searchsorted(genes[end]), genes[end])

    result = np.zeros(2 * outputs + len(genes), GENE)
    new_genes = result[: 2 * outputs]  # the new outputs' bias genes, and then their links from the old outputs
    new_genes["source"][outputs:] = first_hidden + np.arange(outputs)
    new_genes["target"] = np.tile(output_nodes, 2)
    new_genes["weight"] = np.concatenate([biases, scales])
    new_genes["enabled"] = True
    result[2 * outputs :] = genes
    result["weight"] = _rounded(result["weight"])
    return sorted_genes(result)


def _with_ancestors(nodes: np.ndarray, genes: np.ndarray, inputs: int) -> np.ndarray:
    """`nodes` and all the hidden nodes that feed them, however indirectly, sorted."""
    while True:
        sources = genes["source"][np.isin(genes["target"], nodes)]
        grown = np.union1d(nodes, sources[sources > inputs])
        if len(grown) == len(nodes):
            return grown
        nodes = grown


def _rounded(weights: np.ndarray) -> np.ndarray:
    fractions, exponents = np.frexp(weights)
    return np.ldexp(np.rint(fractions * 2**WEIGHT_BITS), exponents - WEIGHT_BITS)


def with_output_scales(genes: np.ndarray, starts: np.ndarray, shape: tuple[int, int], scales: np.ndarray) -> np.ndarray:
    """The genes of a population of `scaled` networks, with each network's outputs multiplied by its scale.

    `scales` is (networks,). The outputs are linear, so it is enough to multiply the weights that lead into them.
    """
    last_output = sum(shape)
    feeds_output = genes["target"] <= last_output
    genes = genes.copy()
    genes["weight"][feeds_output] *= np.repeat(scales, np.diff(starts))[feeds_output]
    return genes


def trained_together(
    genes: np.ndarray, starts: np.ndarray, shape: tuple[int, int], rows: Rows, refit: Refit, rng: np.random.Generator
) -> np.ndarray:
    """The genes of a population of `scaled` networks, after gradient descent on the loss of their sum over `rows`."""
    inputs, outputs = shape
    last_output = inputs + outputs
    genes = genes.copy()

    # The sum needs only one bias for each output, so the first network takes over those of the others.
    is_output_bias = (genes["source"] == BIAS) & (genes["target"] <= last_output)
    output_biases = np.flatnonzero(is_output_bias).reshape(-1, outputs)  # (networks, outputs)
    genes["weight"][output_biases[0]] = genes["weight"][output_biases].sum(axis=0)
    genes["weight"][output_biases[1:]] = 0

    # The sum is itself one network, in which the members share their outputs and keep their hidden nodes apart.
    merged = genes.copy()
    offsets = np.repeat(starts[:-1], np.diff(starts))
    for end in ("source", "target"):
        merged[end] += np.where(merged[end] > last_output, offsets, 0)
    order = gene_order(merged)
    order = order[~np.isin(order, output_biases[1:])]
    wiring = wire(merged[order], np.array([0, len(order)]), inputs, outputs, recurrent=False)

    adam(
        wiring,
        features=rows.features,
        labels=rows.labels.astype(F),
        batches=_draw_batches(rows, refit, rng),
        rate=LEARNING_RATE,
        ridge=RIDGE / len(rows),
        work=new_values(wiring, WORK_PARTS),
        is_absolute=loss_for(outputs, refit.loss_name).is_absolute,
    )
    genes["weight"][order[wiring.genes]] = _rounded(wiring.weights)
    return genes


def _draw_batches(rows: Rows, refit: Refit, rng: np.random.Generator) -> np.ndarray:
    """(steps, LANES) positions of rows, drawn by their weights."""
    weights = or_ones(rows.relative_weights, len(rows))
    if refit.is_balanced:
        weights = class_balanced(rows.labels, weights)
    steps = min(math.ceil(refit.passes * len(rows) / LANES), refit.passes * MOST_STEPS_PER_PASS)
    return rng.choice(len(rows), (steps, LANES), p=weights / weights.sum())


@kernel
def adam(
    wiring: Wiring,
    features: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    rate: float,
    ridge: float,
    work: np.ndarray,
    is_absolute: bool,
) -> None:
    """Train a wiring's one network by Adam (Kingma and Ba, 2015), with a ridge penalty on all but its biases.

    `batches` is (steps, LANES) positions of rows. The learning rate rises briefly to `rate`, and falls linearly to
    zero. The other arguments are as for `backward.descend`.
    """
    genome: Any = np.int64(0)  # for a bare 0, Numba would compile `add_gradient` once more
    weights = wiring.weights
    row_weights = np.full(LANES, F(1 / LANES))
    penalties = F(ridge) * (wiring.sources != BIAS).astype(np.float32)
    gradient = np.zeros_like(weights)
    first_moments = np.zeros_like(weights)
    second_moments = np.zeros_like(weights)
    for step in range(len(batches)):
        load_rows(features, batches[step], work[VALUES])
        add_gradient(wiring, genome, labels[batches[step]], row_weights, work, gradient, is_absolute)

        scheduled_rate = rate * (1 - step / len(batches)) * min(1, (step + 1) / WARMUP_STEPS)
        # Only the second moment is corrected for its start at zero. That of the first adds to the warm-up.
        step_size = F(scheduled_rate * np.sqrt(1 - ADAM_BETA_2 ** (step + 1)))
        for link in range(len(weights)):
            derivative = gradient[link] + penalties[link] * weights[link]
            gradient[link] = 0
            first_moments[link] += F(1 - ADAM_BETA_1) * (derivative - first_moments[link])
            square = derivative * derivative + F(ADAM_EPSILON)
            second_moments[link] += F(1 - ADAM_BETA_2) * (square - second_moments[link])
            weights[link] -= step_size * first_moments[link] / np.sqrt(second_moments[link])

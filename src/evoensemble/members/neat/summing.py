"""Networks whose outputs are summed: a genome scaled to be one of them, and training them all together."""

from typing import NamedTuple

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.data.weights import evened, or_ones
from evoensemble.members.neat.backward import add_gradient, load_rows
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE, gene_order
from evoensemble.members.neat.wiring import Wiring, wire
from evoensemble.metrics.losses import loss_for
from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F

RATE, RIDGE, MOST_STEPS_PER_PASS = 0.003, 3.0, 500
BITS = 11
"""Of a weight's precision. Those beyond would only make a stored model larger."""


class Refit(NamedTuple):
    passes: int
    is_balanced: bool
    loss_name: str | None = None
    """By default, the log loss for classes and the squared error for a number."""


def _rounded(weights: np.ndarray) -> np.ndarray:
    fractions, exponents = np.frexp(weights)
    return np.ldexp(np.rint(fractions * 2**BITS), exponents - BITS)


def scaled(genome: np.ndarray, shape: tuple[int, int], scales: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Genes that give `biases + scales * outputs`, without those that have no effect. The outputs become hidden."""
    inputs, outputs = shape
    ends = inputs + 1 + np.arange(outputs)
    genes, nodes, count = genome[genome["enabled"] | (genome["source"] == BIAS)], ends, 0
    while count < len(nodes):
        feeding = genes["source"][np.isin(genes["target"], nodes)]
        count, nodes = len(nodes), np.union1d(nodes, feeding[feeding > inputs])
    genes = genes[np.isin(genes["target"], nodes)]
    for end in ("source", "target"):
        genes[end] = np.where(genes[end] > inputs, ends[-1] + 1 + nodes.searchsorted(genes[end]), genes[end])
    result = np.zeros(len(genes) + 2 * outputs, GENE)
    result[2 * outputs :], added = genes, result[: 2 * outputs].reshape(2, outputs)
    added["target"], added["weight"], added["enabled"] = ends, [biases, scales], True
    added["source"][1] = ends + outputs
    result["weight"] = _rounded(result["weight"])
    return result[gene_order(result)]


def with_output_scales(genes: np.ndarray, starts: np.ndarray, shape: tuple[int, int], scales: np.ndarray) -> np.ndarray:
    """The genes of `scaled` networks, whose outputs are linear, with each one's multiplied by its of `scales`."""
    genes = genes.copy()
    feeds_output = genes["target"] <= sum(shape)
    genes["weight"][feeds_output] *= np.repeat(scales, np.diff(starts))[feeds_output]
    return genes


def trained_together(
    genes: np.ndarray, starts: np.ndarray, shape: tuple[int, int], rows: Rows, refit: Refit, rng: np.random.Generator
) -> np.ndarray:
    """The genes of scaled networks, after gradient descent on the loss of their sum."""
    genes, last = genes.copy(), sum(shape)
    biases = np.flatnonzero((genes["source"] == BIAS) & (genes["target"] <= last)).reshape(-1, shape[1])
    genes["weight"][biases[0]] = genes["weight"][biases].sum(axis=0)
    genes["weight"][biases[1:]] = 0
    # As one network, in which the members share their outputs and nothing else.
    whole, offsets = genes.copy(), np.repeat(starts[:-1], np.diff(starts))
    for end in ("source", "target"):
        whole[end] += np.where(whole[end] > last, offsets, 0)
    order = gene_order(whole)
    order = order[~np.isin(order, biases[1:])]
    wiring = wire(whole[order], np.array([0, len(order)]), *shape, False)

    weights = or_ones(rows.relative_weights, len(rows))
    weights = evened(rows.labels, weights) if refit.is_balanced else weights
    steps = min(-(-refit.passes * len(rows) // LANES), refit.passes * MOST_STEPS_PER_PASS)
    batches = rng.choice(len(rows), (steps, LANES), p=weights / weights.sum())
    adam(
        wiring,
        rows.features,
        rows.labels.astype(F),
        batches,
        rate=RATE,
        ridge=RIDGE / len(rows),
        work=new_values(wiring, 3),
        is_absolute=loss_for(shape[1], refit.loss_name).is_absolute,
    )
    genes["weight"][order[wiring.genes]] = _rounded(wiring.weights)
    return genes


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
    """Train the wiring's one network on `batches` (steps, LANES) of row numbers, at a rate that falls to nothing."""
    weights, shares = wiring.weights, np.full(LANES, F(1 / LANES))
    decays = F(ridge) * (wiring.sources != BIAS).astype(np.float32)
    gradient, mean, square = np.zeros_like(weights), np.zeros_like(weights), np.zeros_like(weights)
    for step in range(len(batches)):
        load_rows(features, batches[step], work[0])
        add_gradient(wiring, 0, labels[batches[step]], shares, work, gradient, is_absolute)
        pace = F(rate * (1 - step / len(batches)) * min(1, (step + 1) / 20) * np.sqrt(1 - 0.99 ** (step + 1)))
        for link in range(len(weights)):
            slope, gradient[link] = gradient[link] + decays[link] * weights[link], 0
            mean[link] += F(0.1) * (slope - mean[link])
            square[link] += F(0.01) * (slope * slope + F(1e-16) - square[link])
            weights[link] -= pace * mean[link] / np.sqrt(square[link])

"""Training a layered network by gradient, in one compiled loop."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  Numba's matrix products use it, and thread limits only reach what is loaded

from evoensemble.data.rows import Rows
from evoensemble.data.weights import evened, resampled
from evoensemble.members.mlp import kernels
from evoensemble.members.mlp.network import Network
from evoensemble.metrics.losses import Loss, loss_for
from evoensemble.utils.compiled import kernel

LARGEST_BATCH, SMALLEST_BATCH, BATCHES_PER_EPOCH = 128, 16, 16
WARMUP_STEPS = 20
UNIT_WORK = 150
"""What a unit's activation, dropout and noise cost for each row, in multiply-adds."""


def epoch_work(network: Network, rows: int) -> int:
    """The multiply-adds of a pass over `rows`: forwards, backwards, and for the gradient."""
    return rows * (3 * len(network.parameters) + UNIT_WORK * sum(network.sizes))


class Backprop(NamedTuple):
    """A network in training on batches of one size, with buffers that are allocated once."""

    sizes: np.ndarray
    starts: np.ndarray
    """(layers + 1,) where each layer begins among the parameters."""
    activations: np.ndarray
    dropouts: np.ndarray
    """(layers,) of each layer's inputs."""
    scaling: np.ndarray
    sources: np.ndarray
    lines: np.ndarray
    periodic: bool
    noise: float
    parameters: np.ndarray
    gradient: np.ndarray
    values: np.ndarray
    """(layers + 1, room for a batch of the widest). On the way back, errors take the place of values."""
    slopes: np.ndarray
    normals: np.ndarray
    uniforms: np.ndarray
    class_weights: np.ndarray
    is_absolute: bool = False
    """Whether the loss of a number is its absolute error."""

    @classmethod
    def of(cls, network: Network, labels: np.ndarray, batch: int, balanced: bool, rng: np.random.Generator) -> Self:
        genome, sizes = network.genome, np.array(network.sizes)
        values, slopes = np.empty((2, len(sizes), batch * sizes.max()), np.float32)
        counts = np.maximum(np.bincount(labels, minlength=sizes[-1]), 1) if balanced else np.ones(sizes[-1])
        return cls(
            sizes,
            np.cumsum([0, *(sizes[:-1] + 1) * sizes[1:]]),
            np.array([network.activation(layer) for layer in range(genome.depth)]),
            np.array([genome.input_dropout, *[genome.dropout] * genome.depth], np.float64),
            network.scaling,
            network.sources,
            network.lines,
            genome.encoding == "periodic",
            float(genome.noise),
            network.parameters.copy(),
            np.zeros_like(network.parameters),
            values,
            slopes,
            rng.standard_normal(kernels.TABLE_STARTS + sizes.max(), np.float32),
            rng.random(kernels.TABLE_STARTS + sizes.max(), np.float32),
            (counts.mean() / counts).astype(np.float32),
        )


@kernel
def _matrix(flat: np.ndarray, start: int, rows: int, columns: int) -> np.ndarray:
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def measure(
    net: Backprop, features: np.ndarray, labels: np.ndarray, rows: np.ndarray, shares: np.ndarray, salt: int
) -> None:
    """Fill `net.gradient` for `rows` (batch,), mixed by `shares`. `salt` picks the noise and the dropout."""
    sizes, starts, batch, last = net.sizes, net.starts, len(rows), len(net.sizes) - 2
    below = _matrix(net.values[0], 0, batch, sizes[0])
    kernels.scale_rows(features, rows, shares, net.scaling, net.noise, net.normals, salt, below)
    kernels.expand(below, net.sources, net.lines, net.periodic)
    for layer in range(last + 1):
        inputs, outputs, end = sizes[layer], sizes[layer + 1], starts[layer + 1]
        if net.dropouts[layer]:
            kernels.drop(below, net.dropouts[layer], net.uniforms, salt + layer * LARGEST_BATCH)
            if layer:
                slopes = _matrix(net.slopes[layer], 0, batch, inputs)
                kernels.drop(slopes, net.dropouts[layer], net.uniforms, salt + layer * LARGEST_BATCH)
        above, biases = _matrix(net.values[layer + 1], 0, batch, outputs), net.parameters[end - outputs : end]
        np.dot(below, _matrix(net.parameters, starts[layer], inputs, outputs), above)
        if layer < last:
            kernels.activate(above, biases, net.activations[layer], _matrix(net.slopes[layer + 1], 0, batch, outputs))
        elif outputs == 1:
            kernels.error_gradient(above, biases[0], labels, rows, shares, net.is_absolute, net.gradient[end - 1 :])
        else:
            kernels.loss_gradient(above, biases, labels, rows, shares, net.class_weights, net.gradient[end - outputs :])
        below = above

    for layer in range(last, -1, -1):
        inputs, outputs, start = sizes[layer], sizes[layer + 1], starts[layer]
        below = _matrix(net.values[layer], 0, batch, inputs)
        np.dot(below.T, above, _matrix(net.gradient, start, inputs, outputs))
        if layer:
            np.dot(above, _matrix(net.parameters, start, inputs, outputs).T, below)
            slopes = _matrix(net.slopes[layer], 0, batch, inputs)
            kernels.through_activation(below, slopes, net.gradient[start - inputs : start])
        above = below


@kernel
def descend(
    net: Backprop,
    features: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    shares: np.ndarray,
    salts: np.ndarray,
    rate: float,
    decay: float,
    sparsity: float,
    averages: np.ndarray,
    span: tuple[int, int],
) -> None:
    """AdamW on a `span` of `batches` (steps, batch), with a learning rate that rises briefly and falls to zero."""
    size, first = len(net.parameters), net.sizes[0] * net.sizes[1]
    means, squares = averages[0], averages[1]
    for step in range(span[0], span[1]):
        measure(net, features, labels, batches[step], shares[step], salts[step])
        now = rate * min(1, (step + 1) / WARMUP_STEPS) * (1 - step / len(batches))
        # Only the first layer is pulled towards zero: that selects features.
        for start, end, pull in ((0, first, sparsity), (first, size, 0.0)):
            moments = means[start:end], squares[start:end]
            kernels.adam_step(net.parameters[start:end], net.gradient[start:end], *moments, step + 1, now, decay, pull)


def stretches(
    network: Network,
    features: np.ndarray,
    labels: np.ndarray,
    epochs: float,
    balanced: bool,
    rng: np.random.Generator,
    count: int = 1,
    *,
    weights: np.ndarray | None = None,
    loss: Loss,
) -> Iterator[Network]:
    """Train it, and give it as it is after each of `count` equal stretches.

    An epoch draws rows by their `weights`, which gives steadier steps than scaling their gradients would.
    """
    genome, rows = network.genome, len(labels)
    batch = min(rows, LARGEST_BATCH, max(SMALLEST_BATCH, rows // BATCHES_PER_EPOCH))
    steps = math.ceil(epochs * rows / batch)
    if balanced and weights is not None:
        weights, balanced = evened(labels, weights), False
    passes = (np.arange(rows) if weights is None else resampled(weights, rng) for _ in range(math.ceil(epochs) + 1))
    order = np.concatenate([rng.permutation(drawn) for drawn in passes])
    shares = (genome.mixup * rng.random((steps, batch)) ** 2).astype(np.float32)
    net = Backprop.of(network, labels, batch, balanced, rng)._replace(is_absolute=loss.is_absolute)
    averages = np.zeros((2, len(network.parameters)), np.float32)
    batches, salts = order[: steps * batch].reshape(steps, batch), rng.integers(1 << 30, size=steps)
    rows_and_labels = features, labels.astype(np.float32)  # one compiled loop serves classes and numbers
    for span in pairwise(steps * done // count for done in range(count + 1)):
        descend(
            net, *rows_and_labels, batches, shares, salts, genome.rate, genome.decay, genome.sparsity, averages, span
        )
        yield replace(network, parameters=net.parameters.copy())


def train(
    network: Network, rows: Rows, epochs: float, balanced: bool, rng: np.random.Generator, loss_name: str | None = None
) -> Network:
    loss = loss_for(rows.target.outputs, loss_name)
    weights = rows.relative_weights
    (trained,) = stretches(network, rows.features, rows.labels, epochs, balanced, rng, weights=weights, loss=loss)
    return network.with_parameters(trained.parameters)

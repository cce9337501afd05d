"""Training a layered network by gradient."""

import math

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.layers import kernels
from evoensemble.layers.network import Network

LARGEST_BATCH, SMALLEST_BATCH, BATCHES_PER_EPOCH = 128, 16, 16
WARMUP_STEPS = 20
UNIT_WORK = 150
"""What a unit's activation, dropout and noise cost for each row, in multiply-adds."""


def epoch_work(network: Network, rows: int) -> int:
    """The multiply-adds of a pass over `rows`: forwards, backwards, and for the gradient."""
    return rows * (3 * len(network.parameters) + UNIT_WORK * sum(network.sizes))


class Backprop:
    """The gradient of a network's loss on batches of one size, in buffers that are allocated once."""

    def __init__(self, network: Network, rows: Rows, batch: int, balanced: bool, rng: np.random.Generator) -> None:
        self.network, self.rows = network, rows
        self.parameters, self.gradient = network.parameters.copy(), np.zeros_like(network.parameters)
        self.layers, self.layer_gradients = network.layers(self.parameters), network.layers(self.gradient)
        self.values, self.slopes = ([np.empty((batch, size), np.float32) for size in network.sizes] for _ in range(2))
        table = kernels.TABLE_STARTS + max(network.sizes)
        self.normals, self.uniforms = rng.standard_normal(table, np.float32), rng.random(table, np.float32)
        counts = np.maximum(np.bincount(rows.labels, minlength=network.sizes[-1]), 1)
        self.class_weights = (counts.mean() / counts if balanced else np.ones(len(counts))).astype(np.float32)

    def measure(self, positions: np.ndarray, shares: np.ndarray, salt: int) -> None:
        """Fill `gradient` for the rows at `positions`, mixed by `shares`. `salt` picks the noise and the dropout."""
        network, genome, values, slopes = self.network, self.network.genome, self.values, self.slopes
        features = self.rows.features
        kernels.scale_rows(features, positions, shares, network.scaling, genome.noise, self.normals, salt, values[0])
        network.encode(values[0])
        if genome.input_dropout:
            kernels.drop(values[0], genome.input_dropout, self.uniforms, salt)
        for layer, (weights, biases) in enumerate(self.layers, start=1):
            np.dot(values[layer - 1], weights, values[layer])
            if layer < len(self.layers):
                kernels.activate(values[layer], biases, network.activation(layer - 1), slopes[layer])
                for dropped in (values[layer], slopes[layer]) if genome.dropout else ():
                    kernels.drop(dropped, genome.dropout, self.uniforms, salt + layer * LARGEST_BATCH)

        labels = self.rows.labels[positions]
        kernels.loss_gradient(values[-1], biases, labels, shares, self.class_weights, self.layer_gradients[-1][1])
        for layer in reversed(range(len(self.layers))):  # each layer's errors take the place of its values
            np.dot(values[layer].T, values[layer + 1], self.layer_gradients[layer][0])
            if layer:
                np.dot(values[layer + 1], self.layers[layer][0].T, values[layer])
                kernels.through_activation(values[layer], slopes[layer], self.layer_gradients[layer - 1][1])


def train(network: Network, rows: Rows, epochs: float, balanced: bool, rng: np.random.Generator) -> Network:
    """AdamW, with a learning rate that rises briefly and falls to zero."""
    genome = network.genome
    batch = min(len(rows), LARGEST_BATCH, max(SMALLEST_BATCH, len(rows) // BATCHES_PER_EPOCH))
    steps = math.ceil(epochs * len(rows) / batch)
    order = np.concatenate([rng.permutation(len(rows)) for _ in range(math.ceil(epochs) + 1)])
    shares = (genome.mixup * rng.random((steps, batch)) ** 2).astype(np.float32)
    backprop = Backprop(network, rows, batch, balanced, rng)
    state = np.zeros((2, len(backprop.parameters)), np.float32)
    first = backprop.layers[0][0].size  # only the first layer is pulled towards zero: that selects features
    parts = [
        ([array[part] for array in (backprop.parameters, backprop.gradient, *state)], sparsity)
        for part, sparsity in ((slice(first), genome.sparsity), (slice(first, None), 0.0))
    ]
    for step, salt in enumerate(rng.integers(1 << 30, size=steps).tolist()):
        backprop.measure(order[step * batch : (step + 1) * batch], shares[step], salt)
        rate = genome.rate * min(1, (step + 1) / WARMUP_STEPS) * (1 - step / steps)
        for (weights, gradient, means, squares), sparsity in parts:
            kernels.adam_step(weights, gradient, means, squares, step + 1, rate, genome.decay, sparsity)
    return network.with_parameters(backprop.parameters)

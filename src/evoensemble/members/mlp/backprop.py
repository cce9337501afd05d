"""Training a layered network by backpropagation and AdamW, in one compiled loop."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  Numba's matrix products use it, and thread limits only reach what is loaded

from evoensemble.data.rows import Rows
from evoensemble.data.weights import class_balanced, resampled
from evoensemble.members.mlp import kernels
from evoensemble.members.mlp.network import Network, layer_starts
from evoensemble.metrics.losses import Loss, loss_for
from evoensemble.utils.compiled import kernel

SMALLEST_BATCH = 16
LARGEST_BATCH = 128
BATCHES_PER_EPOCH = 16
"""As far as those two limits allow."""
WARMUP_STEPS = 20
SALTS = 1 << 30
UNIT_WORK = 150
"""What a unit's activation, dropout and noise cost for each row, in multiply-adds."""


def epoch_work(network: Network, rows: int) -> int:
    """The multiply-adds of one epoch. Each weight takes three for a row: forwards, backwards, and for its gradient."""
    return rows * (3 * len(network.parameters) + UNIT_WORK * sum(network.sizes))


def train(
    network: Network, rows: Rows, epochs: float, balanced: bool, rng: np.random.Generator, loss_name: str | None = None
) -> Network:
    """The network after all of `train_in_stages`, with its weights rounded as they will be stored."""
    (trained,) = train_in_stages(
        network,
        rows.features,
        rows.labels,
        epochs=epochs,
        balanced=balanced,
        rng=rng,
        weights=rows.relative_weights,
        loss=loss_for(rows.target.outputs, loss_name),
    )
    return network.with_parameters(trained.parameters)


def train_in_stages(
    network: Network,
    features: np.ndarray,
    labels: np.ndarray,
    epochs: float,
    balanced: bool,
    rng: np.random.Generator,
    stages: int = 1,
    *,
    weights: np.ndarray | None = None,
    loss: Loss,
) -> Iterator[Network]:
    """Train a copy of a network, and yield it at intervals, so that the caller can stop early.

    Parameters
    ----------
    network : Network
    features : float32 ndarray of shape (rows, features)
    labels : ndarray of shape (rows,)
        Classes from 0, or a standardised numeric target.
    epochs : float
        For all stages together, which share one schedule of the learning rate.
    balanced : bool
        Whether each class weighs the same.
    rng : Generator
    stages : int
        The number of equal intervals.
    weights : ndarray of shape (rows,), optional
        Each epoch draws the rows by these, which gives steadier steps than scaling their gradients would.
    loss : Loss

    Yields
    ------
    Network
        As it is at the end of each stage.
    """
    if balanced and weights is not None:
        weights = class_balanced(labels, weights)
        balanced = False  # the draws see to it
    genome = network.genome
    batches = _draw_batches(len(labels), epochs, weights, rng)
    steps = len(batches)
    batch_size = batches.shape[1]
    mixup_shares = (genome.mixup * rng.random(batches.shape) ** 2).astype(np.float32)  # squared, so most are small
    state = TrainingState.of(
        network, labels, batch_size=batch_size, balanced=balanced, is_absolute=loss.is_absolute, rng=rng
    )
    salts = rng.integers(SALTS, size=steps)
    float_labels = labels.astype(np.float32)  # so that one compiled loop serves both kinds of target

    stage_ends = [steps * stage // stages for stage in range(stages + 1)]
    for first_step, end_step in pairwise(stage_ends):
        descend(
            state,
            features=features,
            labels=float_labels,
            batches=batches,
            mixup_shares=mixup_shares,
            salts=salts,
            peak_rate=genome.rate,
            decay=genome.decay,
            sparsity=genome.sparsity,
            first_step=first_step,
            end_step=end_step,
        )
        yield replace(network, parameters=state.parameters.copy())


def _draw_batches(rows: int, epochs: float, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """(steps, batch size) positions of rows: shuffled epochs, end to end."""
    batch_size = min(rows, LARGEST_BATCH, max(SMALLEST_BATCH, rows // BATCHES_PER_EPOCH))
    steps = math.ceil(epochs * rows / batch_size)
    shuffled = []
    for _ in range(math.ceil(epochs) + 1):  # one more, to fill the last batch
        drawn = np.arange(rows) if weights is None else resampled(weights, rng)
        shuffled.append(rng.permutation(drawn))
    return np.concatenate(shuffled)[: steps * batch_size].reshape(steps, batch_size)


class TrainingState(NamedTuple):
    """A network in training, in a form that kernels take, with buffers that are allocated once for one batch size.

    Attributes
    ----------
    sizes, scaling, sources, lines, parameters : ndarray
        As in `Network`. Training changes the parameters in place.
    starts : ndarray of shape (layers + 1,)
        Where each layer begins among the parameters.
    activations : ndarray of shape (layers - 1,)
        Of the hidden layers.
    dropouts : ndarray of shape (layers,)
        The dropout rate of each layer's inputs.
    periodic : bool
        Whether the extra inputs are waves, or else ramps.
    noise : float
        As in `Genome`.
    class_weights : ndarray of shape (outputs,)
    is_absolute : bool
        For one output, whether the loss is the absolute error, or else the squared error.
    gradient, first_moments, second_moments : ndarray
        Laid out as the parameters are. The moments are Adam's.
    values : ndarray of shape (layers + 1, batch size * widest layer)
        Row `i` starts with the flattened inputs (batch size, sizes[i]) of layer `i`, and the last row with the
        outputs. On the way back, the loss's derivatives by those values, the *errors*, take their place.
    derivatives : ndarray
        Laid out as the values are: the derivative of the activation that gave each.
    normals, uniforms : ndarray
        The tables of random numbers that `kernels` describes.
    """

    sizes: np.ndarray
    scaling: np.ndarray
    sources: np.ndarray
    lines: np.ndarray
    parameters: np.ndarray
    starts: np.ndarray
    activations: np.ndarray
    dropouts: np.ndarray
    periodic: bool
    noise: float
    class_weights: np.ndarray
    is_absolute: bool
    gradient: np.ndarray
    first_moments: np.ndarray
    second_moments: np.ndarray
    values: np.ndarray
    derivatives: np.ndarray
    normals: np.ndarray
    uniforms: np.ndarray

    @classmethod
    def of(
        cls,
        network: Network,
        labels: np.ndarray,
        *,
        batch_size: int,
        balanced: bool,
        is_absolute: bool,
        rng: np.random.Generator,
    ) -> Self:
        """The state before the first step. If `balanced`, classes are weighted by their rarity among `labels`."""
        genome = network.genome
        sizes = network.sizes
        class_weights = np.ones(sizes[-1])
        if balanced:
            counts = np.maximum(np.bincount(labels, minlength=sizes[-1]), 1)
            class_weights = counts.mean() / counts
        values, derivatives = np.empty((2, len(sizes), batch_size * max(sizes)), np.float32)
        table_length = kernels.TABLE_STARTS + max(sizes)
        return cls(
            sizes=np.array(sizes),
            scaling=network.scaling,
            sources=network.sources,
            lines=network.lines,
            parameters=network.parameters.copy(),
            starts=np.array(layer_starts(sizes)),
            activations=np.array([network.activation(layer) for layer in range(genome.depth)]),
            dropouts=np.array([genome.input_dropout] + [genome.dropout] * genome.depth, np.float64),
            periodic=genome.encoding == "periodic",
            noise=float(genome.noise),
            class_weights=class_weights.astype(np.float32),
            is_absolute=is_absolute,
            gradient=np.zeros_like(network.parameters),
            first_moments=np.zeros_like(network.parameters),
            second_moments=np.zeros_like(network.parameters),
            values=values,
            derivatives=derivatives,
            normals=rng.standard_normal(table_length, np.float32),
            uniforms=rng.random(table_length, np.float32),
        )


@kernel
def descend(
    state: TrainingState,
    features: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    mixup_shares: np.ndarray,
    salts: np.ndarray,
    peak_rate: float,
    decay: float,
    sparsity: float,
    first_step: int,
    end_step: int,
) -> None:
    """Take a range of the steps of AdamW. Over all the steps, the learning rate rises briefly and then falls to zero.

    `batches` and `mixup_shares` are (steps, batch size), and `salts` is (steps,).
    """
    # The L1 penalty is only for the first layer's weights, where it selects features.
    first_layer_end = state.sizes[0] * state.sizes[1]
    parts = ((0, first_layer_end, sparsity), (first_layer_end, len(state.parameters), 0.0))
    for step in range(first_step, end_step):
        fill_gradient(state, features, labels, batches[step], mixup_shares[step], salts[step])
        rate = peak_rate * min(1, (step + 1) / WARMUP_STEPS) * (1 - step / len(batches))
        for start, end, penalty in parts:
            kernels.adam_step(
                weights=state.parameters[start:end],
                gradient=state.gradient[start:end],
                first_moments=state.first_moments[start:end],
                second_moments=state.second_moments[start:end],
                step=step + 1,
                rate=rate,
                decay=decay,
                sparsity=penalty,
            )


# Numba compiles a kernel's callees again with each level of calls above them, so the levels between are inlined.
@kernel(inline="always")
def fill_gradient(
    state: TrainingState,
    features: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    mixup_shares: np.ndarray,
    salt: int,
) -> None:
    """Fill `state.gradient` for one batch. `rows` and `mixup_shares` are (batch size,), as in `kernels.scale_rows`."""
    inputs = _matrix(state.values[0], 0, len(rows), state.sizes[0])
    kernels.scale_rows(features, rows, mixup_shares, state.scaling, state.noise, state.normals, salt, inputs)
    kernels.expand(inputs, state.sources, state.lines, state.periodic)
    outputs = _pass_forward(state, inputs, salt)

    # The last layer's biases end the parameters. The loss adds them, and turns the outputs into their errors.
    bias_start = len(state.parameters) - state.sizes[-1]
    biases = state.parameters[bias_start:]
    bias_gradient = state.gradient[bias_start:]
    if len(biases) == 1:
        kernels.regression_gradient(outputs, biases[0], labels, rows, mixup_shares, state.is_absolute, bias_gradient)
    else:
        kernels.log_loss_gradient(outputs, biases, labels, rows, mixup_shares, state.class_weights, bias_gradient)
    _pass_back(state, outputs)


@kernel(inline="always")
def _pass_forward(state: TrainingState, inputs: np.ndarray, salt: int) -> np.ndarray:
    """Fill the state's values and derivatives, and return the outputs (batch size, outputs) without their biases."""
    batch_size = len(inputs)
    layers = len(state.sizes) - 1
    below = inputs
    for layer in range(layers):
        fan_in = state.sizes[layer]
        width = state.sizes[layer + 1]
        dropout_rate = state.dropouts[layer]
        if dropout_rate:
            layer_salt = salt + layer * LARGEST_BATCH  # so that no two rows of any layers share a hash
            kernels.dropout(below, dropout_rate, state.uniforms, layer_salt)
            if layer > 0:  # the same units pass no error back
                derivatives = _matrix(state.derivatives[layer], 0, batch_size, fan_in)
                kernels.dropout(derivatives, dropout_rate, state.uniforms, layer_salt)

        above = _matrix(state.values[layer + 1], 0, batch_size, width)
        np.dot(below, _matrix(state.parameters, state.starts[layer], fan_in, width), above)
        if layer < layers - 1:
            end = state.starts[layer + 1]
            derivatives = _matrix(state.derivatives[layer + 1], 0, batch_size, width)
            kernels.activate(above, state.parameters[end - width : end], state.activations[layer], derivatives)
        below = above
    return below


@kernel(inline="always")
def _pass_back(state: TrainingState, output_errors: np.ndarray) -> None:
    """Fill all of the gradient but that of the last layer's biases."""
    batch_size = len(output_errors)
    layers = len(state.sizes) - 1
    errors = output_errors
    for layer in range(layers - 1, -1, -1):
        fan_in = state.sizes[layer]
        width = state.sizes[layer + 1]
        start = state.starts[layer]
        below = _matrix(state.values[layer], 0, batch_size, fan_in)
        np.dot(below.T, errors, _matrix(state.gradient, start, fan_in, width))
        if layer > 0:
            # The values below are not needed again, so their errors overwrite them.
            np.dot(errors, _matrix(state.parameters, start, fan_in, width).T, below)
            errors = below
            derivatives = _matrix(state.derivatives[layer], 0, batch_size, fan_in)
            kernels.back_through_activation(errors, derivatives, state.gradient[start - fan_in : start])


@kernel
def _matrix(flat: np.ndarray, start: int, rows: int, columns: int) -> np.ndarray:
    """A view of part of a flat array."""
    return flat[start : start + rows * columns].reshape(rows, columns)

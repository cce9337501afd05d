"""The element-wise parts of training, each fused into one pass. Its matrix products are left to BLAS.

Random numbers are read from tables drawn beforehand, each row from its own place, which costs almost nothing.
"""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

RELU, SMOOTH, SINE = range(3)
TABLE_STARTS = 1 << 13
"""A table of random numbers holds this many, plus the length of the longest row."""
SQUASH = 4.0
"""Scaled inputs approach this bound smoothly, so that an outlier cannot swamp a network."""
TINY = 1e-12
"""Smaller values become zero before they can decay into denormals, which are a hundred times slower."""
ROW_BLOCK = 4
"""The rows that `multiply` takes together."""


@kernel(inline="always")
def _start(salt: int, row: int) -> int:
    mixed = ((salt + row) * 0x2C1B3C6D) & 0x7FFFFFFF
    return (((mixed ^ (mixed >> 15)) * 0x297A2D39) >> 16) & (TABLE_STARTS - 1)


@kernel(inline="always")
def _sine_cosine(angle: np.float32) -> tuple[np.float32, np.float32]:
    """Within 1e-5, from series for the half angle. Unlike the library's, this vectorises."""
    turns = angle * F(0.5 / np.pi)
    half = (turns - np.floor(turns + F(0.5))) * F(np.pi)
    square = half * half
    sine = half * (F(0.9999966) + square * (F(-0.16664824) + square * (F(0.00830629) + square * F(-0.00018363))))
    cosine = F(0.99999995) + square * (
        F(-0.49999905) + square * (F(0.04166358) + square * (F(-0.00138537) + square * F(0.00002315)))
    )
    return F(2) * sine * cosine, F(1) - F(2) * sine * sine


@kernel
def scale_rows(
    features: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    scaling: np.ndarray,
    noise: float,
    normals: np.ndarray,
    salt: int,
    out: np.ndarray,
) -> None:
    """Fill the first columns of `out` (batch, inputs) with `rows` (batch,) of `features`, scaled and jittered.

    Each row takes its part in `shares` (batch,) from the row before it. `scaling` is (2, features): centres, factors.
    """
    columns = features.shape[1]
    centres, factors, spread = scaling[0], scaling[1], F(noise)
    for i in range(len(rows)):
        own, other, share, target = features[rows[i]], features[rows[i - 1]], shares[i], out[i]
        jitter = normals[_start(salt, i) :]
        for j in range(columns):
            value = (own[j] + share * (other[j] - own[j]) - centres[j]) * factors[j]
            value = min(max(value, F(-1e6)), F(1e6))
            target[j] = value / np.sqrt(F(1) + value * value * F(SQUASH**-2)) + spread * jitter[j]


@kernel
def expand(inputs: np.ndarray, sources: np.ndarray, lines: np.ndarray, periodic: bool) -> None:
    """Fill the last columns of `inputs` with a wave or a ramp of each column in `sources` (extras,).

    `lines` is (2, extras): the slope and the offset that are applied first.
    """
    extras = len(sources)
    slopes, offsets = lines[0], lines[1]
    for i in range(len(inputs)):
        row, target = inputs[i], inputs[i, inputs.shape[1] - extras :]
        for j in range(extras):
            target[j] = row[sources[j]]
        if periodic:
            for j in range(extras):
                target[j] = _sine_cosine(target[j] * slopes[j] + offsets[j])[0]
        else:
            for j in range(extras):
                target[j] = min(max(target[j] * slopes[j] + offsets[j], F(-1)), F(1))


@kernel
def multiply(values: np.ndarray, unit_weights: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (rows, units) with `values @ unit_weights.T`. The rows are a multiple of ROW_BLOCK.

    BLAS rounds a row's sums by its place in the batch, which a prediction must not depend on. Here every row is summed
    in the same order. Four rows meet two units at a time, so that the eight sums stay in registers.
    """
    use_wide_vectors()
    for i in range(0, len(values), ROW_BLOCK):
        row_a = values[i]
        row_b = values[i + 1]
        row_c = values[i + 2]
        row_d = values[i + 3]
        for first in range(0, len(unit_weights), 2):
            second = min(first + 1, len(unit_weights) - 1)
            ones = unit_weights[first]
            twos = unit_weights[second]
            a1 = b1 = c1 = d1 = a2 = b2 = c2 = d2 = F(0)
            for k in range(len(ones)):
                a1 += row_a[k] * ones[k]
                b1 += row_b[k] * ones[k]
                c1 += row_c[k] * ones[k]
                d1 += row_d[k] * ones[k]
                a2 += row_a[k] * twos[k]
                b2 += row_b[k] * twos[k]
                c2 += row_c[k] * twos[k]
                d2 += row_d[k] * twos[k]
            out[i, first] = a1
            out[i + 1, first] = b1
            out[i + 2, first] = c1
            out[i + 3, first] = d1
            out[i, second] = a2
            out[i + 1, second] = b2
            out[i + 2, second] = c2
            out[i + 3, second] = d2


@kernel
def drop(values: np.ndarray, rate: float, uniforms: np.ndarray, salt: int) -> None:
    """Dropout on `values` (batch, width). The same `salt` drops the same places."""
    threshold, gain = F(rate), F(1 / (1 - rate))
    for i in range(len(values)):
        row, draws = values[i], uniforms[_start(salt, i) :]
        for j in range(len(row)):
            row[j] *= gain if draws[j] >= threshold else F(0)


@kernel
def activate(values: np.ndarray, biases: np.ndarray, activation: int, slopes: np.ndarray) -> None:
    """Add `biases` to `values` (batch, width) and activate them in place, leaving the derivatives in `slopes`."""
    for i in range(len(values)):
        row, slope = values[i], slopes[i]
        if activation == RELU:
            for j in range(len(row)):
                value = row[j] + biases[j]
                row[j] = max(value, F(0))
                slope[j] = F(1) if value > 0 else F(0)
        elif activation == SMOOTH:
            for j in range(len(row)):
                value = row[j] + biases[j]
                gate = min(max(F(0.5) + value * F(0.25), F(0)), F(1))
                row[j] = value * gate
                slope[j] = gate + (value * F(0.25) if abs(value) < 2 else F(0))
        else:
            for j in range(len(row)):
                row[j], slope[j] = _sine_cosine(row[j] + biases[j])


@kernel
def through_activation(errors: np.ndarray, slopes: np.ndarray, bias_gradient: np.ndarray) -> None:
    """Multiply `errors` (batch, width) by `slopes` in place, and sum them over the batch."""
    for j in range(len(bias_gradient)):
        bias_gradient[j] = 0
    for i in range(len(errors)):
        row, slope = errors[i], slopes[i]
        for j in range(len(row)):
            row[j] *= slope[j]
            bias_gradient[j] += row[j]


@kernel
def loss_gradient(
    logits: np.ndarray,
    biases: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    class_weights: np.ndarray,
    bias_gradient: np.ndarray,
) -> None:
    """Replace `logits` (batch, classes) with the gradient of the mean weighted cross-entropy.

    The labels of `rows` are mixed as `scale_rows` mixed the rows.
    """
    batch, classes = logits.shape
    for c in range(classes):
        bias_gradient[c] = 0
    for i in range(batch):
        top, total = F(-np.inf), F(0)
        for c in range(classes):
            logits[i, c] += biases[c]
            top = max(top, logits[i, c])
        for c in range(classes):
            logits[i, c] = np.exp(max(logits[i, c] - top, F(-20)))  # the floor keeps denormals out of BLAS
            total += logits[i, c]
        label, other_label = int(labels[rows[i]]), int(labels[rows[i - 1]])
        own = class_weights[label] * (F(1) - shares[i]) / F(batch)
        other = class_weights[other_label] * shares[i] / F(batch)
        for c in range(classes):
            logits[i, c] *= (own + other) / total
        logits[i, label] -= own
        logits[i, other_label] -= other
        for c in range(classes):
            bias_gradient[c] += logits[i, c]


@kernel
def error_gradient(
    outputs: np.ndarray,
    bias: float,
    labels: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    is_absolute: bool,
    bias_gradient: np.ndarray,
) -> None:
    """The same for `outputs` (batch, 1), and their mean absolute error or half their mean squared error."""
    bias_gradient[0] = 0
    for i in range(len(outputs)):
        truth = labels[rows[i]] + shares[i] * (labels[rows[i - 1]] - labels[rows[i]])
        error = outputs[i, 0] + bias - truth
        outputs[i, 0] = (np.sign(error) if is_absolute else error) / len(outputs)
        bias_gradient[0] += outputs[i, 0]


@kernel
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    step: int,
    rate: float,
    decay: float,
    sparsity: float,
) -> None:
    """Step `step` (from 1) of AdamW on flat arrays, and then a pull of `rate * sparsity` towards zero."""
    use_wide_vectors()
    stride = F(rate * np.sqrt(1 - 0.98**step) / (1 - 0.9**step))
    kept, pull = F(1 - rate * decay), F(rate * sparsity)
    for j in range(len(weights)):
        slope = gradient[j] if abs(gradient[j]) > F(TINY) else F(0)
        mean = F(0.9) * means[j] + F(0.1) * slope
        means[j] = mean if abs(mean) > F(TINY) else F(0)
        squares[j] = F(0.98) * squares[j] + F(0.02) * slope * slope + F(1e-18)
        weight = kept * weights[j] - stride * mean / np.sqrt(squares[j])
        weight -= min(max(weight, -pull), pull)
        weights[j] = weight if abs(weight) > F(TINY) else F(0)

"""The compiled loops of a layered network. In training, they are all that is not a matrix product, which BLAS does.

Each makes one pass over float32 arrays, and writes in place. Noise and dropout read their random numbers from tables
that were drawn beforehand, which costs almost nothing: each row of a batch reads on from its own place, which is a
hash of its position and of the step's random `salt`.
"""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, use_wide_vectors

# The activations
RELU = 0
SMOOTH = 1
SINE = 2

TABLE_STARTS = 1 << 13
"""The places at which a row may start to read. A table holds this many numbers, plus the length of the longest row."""
SQUASH = 4.0
"""Scaled features approach this bound smoothly, so that an outlier cannot swamp a network."""
LARGEST_SCALED = 1e6
"""They are first clipped to this, so that their squares cannot overflow."""

# These keep out denormal numbers, on which arithmetic is a hundred times slower.
TINY = 1e-12
LOWEST_LOG_PROBABILITY = -20

ADAM_BETA_1 = 0.9
ADAM_BETA_2 = 0.98
ADAM_EPSILON = 1e-18


@kernel(inline="always")
def _table_start(salt: int, row: int) -> int:
    """An integer hash: multiply by a large odd number, fold the high bits into the low ones, and multiply again."""
    mixed = ((salt + row) * 0x2C1B3C6D) & 0x7FFFFFFF
    return (((mixed ^ (mixed >> 15)) * 0x297A2D39) >> 16) & (TABLE_STARTS - 1)


@kernel(inline="always")
def _sine_cosine(angle: np.float32) -> tuple[np.float32, np.float32]:
    """Both, to within 1e-5. Unlike the C library's functions, this vectorises."""
    turns = angle * F(0.5 / np.pi)
    half_angle = (turns - np.floor(turns + F(0.5))) * F(np.pi)
    # Polynomials that are fitted between -π/2 and π/2, and then the formulas for twice the angle.
    square = half_angle * half_angle
    sine = half_angle * (F(0.9999966) + square * (F(-0.16664824) + square * (F(0.00830629) + square * F(-0.00018363))))
    cosine = F(0.99999995) + square * (
        F(-0.49999905) + square * (F(0.04166358) + square * (F(-0.00138537) + square * F(0.00002315)))
    )
    return F(2) * sine * cosine, F(1) - F(2) * sine * sine


@kernel
def scale_rows(
    features: np.ndarray,
    rows: np.ndarray,
    mixup_shares: np.ndarray,
    scaling: np.ndarray,
    noise: float,
    normals: np.ndarray,
    salt: int,
    out: np.ndarray,
) -> None:
    """Gather a batch's features, and mix, scale, squash and jitter them.

    Parameters
    ----------
    features : ndarray of shape (rows, features)
    rows : ndarray of shape (batch,)
        Positions in `features`.
    mixup_shares : ndarray of shape (batch,)
        How much of the row before it in the batch is mixed into each row.
    scaling : ndarray of shape (2, features)
        The centres to subtract, and the factors to multiply by.
    noise : float
        The standard deviation of the jitter.
    normals : ndarray
        A table of standard normal numbers.
    salt : int
    out : ndarray of shape (batch, inputs)
        Its first columns are filled. `expand` fills any others.
    """
    columns = features.shape[1]
    centres = scaling[0]
    factors = scaling[1]
    noise_scale = F(noise)
    for i in range(len(rows)):
        own = features[rows[i]]
        other = features[rows[i - 1]]
        share = mixup_shares[i]
        scaled = out[i]
        jitter = normals[_table_start(salt, i) :]
        for j in range(columns):
            value = (own[j] + share * (other[j] - own[j]) - centres[j]) * factors[j]
            value = min(max(value, F(-LARGEST_SCALED)), F(LARGEST_SCALED))
            scaled[j] = value / np.sqrt(F(1) + value * value * F(SQUASH**-2)) + noise_scale * jitter[j]


@kernel
def expand(inputs: np.ndarray, sources: np.ndarray, lines: np.ndarray, periodic: bool) -> None:
    """Fill the last columns of `inputs` (batch, inputs) with the extra inputs that `Network` describes.

    Each is a linear function of a scaled feature, which is passed through a sine if `periodic`, and else clipped.
    """
    extras = len(sources)
    slopes = lines[0]
    offsets = lines[1]
    for i in range(len(inputs)):
        row = inputs[i]
        extra = inputs[i, inputs.shape[1] - extras :]
        for j in range(extras):  # gathered first, so that the loops below vectorise
            extra[j] = row[sources[j]]
        if periodic:
            for j in range(extras):
                extra[j] = _sine_cosine(extra[j] * slopes[j] + offsets[j])[0]
        else:
            for j in range(extras):
                extra[j] = min(max(extra[j] * slopes[j] + offsets[j], F(-1)), F(1))


@kernel
def dropout(values: np.ndarray, rate: float, uniforms: np.ndarray, salt: int) -> None:
    """Zero a random fraction of `values` (batch, width), and scale up the rest. The same `salt` drops the same ones."""
    threshold = F(rate)
    scale = F(1 / (1 - rate))
    for i in range(len(values)):
        row = values[i]
        draws = uniforms[_table_start(salt, i) :]
        for j in range(len(row)):
            row[j] *= scale if draws[j] >= threshold else F(0)


@kernel
def activate(values: np.ndarray, biases: np.ndarray, activation: int, derivatives: np.ndarray) -> None:
    """Add `biases` to `values` (batch, width), apply the activation in place, and fill `derivatives` with its slope."""
    for i in range(len(values)):
        row = values[i]
        derivative = derivatives[i]
        if activation == RELU:
            for j in range(len(row)):
                value = row[j] + biases[j]
                row[j] = max(value, F(0))
                derivative[j] = F(1) if value > 0 else F(0)
        elif activation == SMOOTH:
            for j in range(len(row)):
                value = row[j] + biases[j]
                gate = min(max(F(0.5) + value * F(0.25), F(0)), F(1))  # rises from 0 at -2 to 1 at 2
                row[j] = value * gate
                derivative[j] = gate + (value * F(0.25) if abs(value) < 2 else F(0))
        else:
            for j in range(len(row)):
                row[j], derivative[j] = _sine_cosine(row[j] + biases[j])


@kernel
def back_through_activation(errors: np.ndarray, derivatives: np.ndarray, bias_gradient: np.ndarray) -> None:
    """Multiply `errors` (batch, width) by `derivatives` in place, and fill `bias_gradient` (width,) with their sums."""
    for j in range(len(bias_gradient)):
        bias_gradient[j] = 0
    for i in range(len(errors)):
        row = errors[i]
        derivative = derivatives[i]
        for j in range(len(row)):
            row[j] *= derivative[j]
            bias_gradient[j] += row[j]


@kernel
def log_loss_gradient(
    logits: np.ndarray,
    biases: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    mixup_shares: np.ndarray,
    class_weights: np.ndarray,
    bias_gradient: np.ndarray,
) -> None:
    """Replace the last layer's sums with the gradient, by them, of the batch's mean weighted log loss.

    Parameters
    ----------
    logits : ndarray of shape (batch, classes)
        Without their biases.
    biases : ndarray of shape (classes,)
    labels : ndarray of shape (rows,)
    rows, mixup_shares : ndarray of shape (batch,)
        The labels are mixed as `scale_rows` mixed the features.
    class_weights : ndarray of shape (classes,)
    bias_gradient : ndarray of shape (classes,)
        Filled with the gradient by `biases`.
    """
    batch, classes = logits.shape
    for c in range(classes):
        bias_gradient[c] = 0
    for i in range(batch):
        largest = F(-np.inf)
        for c in range(classes):
            logits[i, c] += biases[c]
            largest = max(largest, logits[i, c])
        total = F(0)
        for c in range(classes):
            logits[i, c] = np.exp(max(logits[i, c] - largest, F(LOWEST_LOG_PROBABILITY)))
            total += logits[i, c]

        # For each of the two labels, the gradient is its weight times the probabilities less its one-hot vector.
        own_label = int(labels[rows[i]])
        other_label = int(labels[rows[i - 1]])
        own_weight = class_weights[own_label] * (F(1) - mixup_shares[i]) / F(batch)
        other_weight = class_weights[other_label] * mixup_shares[i] / F(batch)
        for c in range(classes):
            logits[i, c] *= (own_weight + other_weight) / total
        logits[i, own_label] -= own_weight
        logits[i, other_label] -= other_weight
        for c in range(classes):
            bias_gradient[c] += logits[i, c]


@kernel
def regression_gradient(
    outputs: np.ndarray,
    bias: float,
    labels: np.ndarray,
    rows: np.ndarray,
    mixup_shares: np.ndarray,
    is_absolute: bool,
    bias_gradient: np.ndarray,
) -> None:
    """As `log_loss_gradient`, for `outputs` (batch, 1) and their mean absolute error, or half their squared error."""
    bias_gradient[0] = 0
    for i in range(len(outputs)):
        truth = labels[rows[i]] + mixup_shares[i] * (labels[rows[i - 1]] - labels[rows[i]])
        error = outputs[i, 0] + bias - truth
        outputs[i, 0] = (np.sign(error) if is_absolute else error) / len(outputs)
        bias_gradient[0] += outputs[i, 0]


@kernel
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    first_moments: np.ndarray,
    second_moments: np.ndarray,
    step: int,
    rate: float,
    decay: float,
    sparsity: float,
) -> None:
    """One step of AdamW (Loshchilov and Hutter, 2019), and then of soft thresholding for an L1 penalty of `sparsity`.

    The arrays are flat and of one length, and all but `gradient` are updated. `step` counts from 1.
    """
    use_wide_vectors()
    step_size = F(rate * np.sqrt(1 - ADAM_BETA_2**step) / (1 - ADAM_BETA_1**step))
    kept = F(1 - rate * decay)
    threshold = F(rate * sparsity)
    for j in range(len(weights)):
        derivative = gradient[j] if abs(gradient[j]) > F(TINY) else F(0)
        mean = F(ADAM_BETA_1) * first_moments[j] + F(1 - ADAM_BETA_1) * derivative
        first_moments[j] = mean if abs(mean) > F(TINY) else F(0)
        second_moments[j] = (
            F(ADAM_BETA_2) * second_moments[j] + F(1 - ADAM_BETA_2) * derivative * derivative + F(ADAM_EPSILON)
        )
        weight = kept * weights[j] - step_size * mean / np.sqrt(second_moments[j])
        weight -= min(max(weight, -threshold), threshold)
        weights[j] = weight if abs(weight) > F(TINY) else F(0)

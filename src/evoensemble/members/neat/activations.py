"""neat-python's activation functions, with its scale factors, so that its networks mean the same here."""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp

NAMES = (
    "identity",
    "tanh",
    "sigmoid",
    "relu",
    "clamped",
    "gauss",
    "sin",
    "abs",
    "hat",
    "elu",
    "lelu",
    "selu",
    "softplus",
    "inv",
    "log",
    "exp",
    "square",
    "cube",
)
"""Genes hold positions in this list, and so do stored models, so it may only grow at its end."""

IDENTITY = NAMES.index("identity")
TANH = NAMES.index("tanh")
SIGMOID = NAMES.index("sigmoid")
RELU = NAMES.index("relu")
CLAMPED = NAMES.index("clamped")
GAUSS = NAMES.index("gauss")
SIN = NAMES.index("sin")
ABS = NAMES.index("abs")
HAT = NAMES.index("hat")
ELU = NAMES.index("elu")
LELU = NAMES.index("lelu")
SELU = NAMES.index("selu")
SOFTPLUS = NAMES.index("softplus")
INV = NAMES.index("inv")
LOG = NAMES.index("log")
EXP = NAMES.index("exp")
SQUARE = NAMES.index("square")
CUBE = NAMES.index("cube")

# neat-python's constants
TANH_SCALE = 2.5
SCALE = 5.0  # of sigmoid, gauss, sin and softplus
LARGEST_ARGUMENT = 60.0
LARGEST_GAUSS_ARGUMENT = 3.4
SMALLEST_LOG_ARGUMENT = 1e-7
LELU_LEAK = 0.005
SELU_LAMBDA = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772

DIFFERENCE_STEP = 1e-6
LOG2_OF_E = 1.4426950408889634
LOG_OF_2 = 0.6931471805599453
# A float64 holds its exponent, plus a bias, above the bits of its mantissa.
MANTISSA_BITS = 52
EXPONENT_BIAS = 1023


@kernel
def exact(activation: int, z: float) -> float:
    """An activation's value at one point, in float64 and with the C library's functions."""
    if activation == TANH:
        return np.tanh(TANH_SCALE * z)
    if activation == SIGMOID:
        return 1 / (1 + np.exp(-max(SCALE * z, -LARGEST_ARGUMENT)))
    if activation == RELU:
        return max(z, 0.0)
    if activation == CLAMPED:
        return min(max(z, -1.0), 1.0)
    if activation == GAUSS:
        return np.exp(-SCALE * min(abs(z), LARGEST_GAUSS_ARGUMENT) ** 2)
    if activation == SIN:
        return np.sin(min(max(SCALE * z, -LARGEST_ARGUMENT), LARGEST_ARGUMENT))
    if activation == ABS:
        return abs(z)
    if activation == HAT:
        return max(0.0, 1 - abs(z))
    if activation == ELU:
        return z if z > 0 else np.expm1(z)
    if activation == LELU:
        return z if z > 0 else LELU_LEAK * z
    if activation == SELU:
        return SELU_LAMBDA * (z if z > 0 else SELU_ALPHA * np.expm1(z))
    if activation == SOFTPLUS:
        return (1 / SCALE) * np.log1p(np.exp(min(SCALE * z, LARGEST_ARGUMENT)))
    if activation == INV:
        return 1 / z if z else 0.0
    if activation == LOG:
        return np.log(max(z, SMALLEST_LOG_ARGUMENT))
    if activation == EXP:
        return np.exp(min(z, LARGEST_ARGUMENT))
    if activation == SQUARE:
        return z * z
    if activation == CUBE:
        return z * z * z
    return z


@kernel(inline="always")
def _power_of_two(power: float) -> float:
    """2**power, with an error far below float32's rounding, in a form that vectorises."""
    whole = np.floor(power + 0.5)
    # 2**(power - whole) is exp(x), whose Taylor series is summed in Horner's form.
    x = (power - whole) * LOG_OF_2
    high = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880 + x * (1 / 3628800 + x * (1 / 39916800)))))
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * high)))))
    two_to_whole = np.int64((np.int64(whole) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)
    return series * two_to_whole


@kernel(inline="always")
def precise_exp(z: float) -> float:
    """The exponential in float64, in a form that vectorises. The caller must keep it from overflowing."""
    return _power_of_two(LOG2_OF_E * z)


@kernel(inline="always")
def _gauss(z: float) -> float:
    return _power_of_two(-SCALE * LOG2_OF_E * min(abs(z), LARGEST_GAUSS_ARGUMENT) ** 2)


@kernel(inline="always")
def activate(activation: int, values: np.ndarray, rows: int) -> None:
    """Apply an activation to the first `rows` of a node's float32 `values`, in place.

    Each common activation has a loop of its own, which vectorises. The others call `exact` for each row.
    """
    if activation == TANH:
        for i in range(rows):
            values[i] = F(1) - F(2) / (exp(F(2 * TANH_SCALE) * values[i]) + F(1))
    elif activation == SIGMOID:
        for i in range(rows):
            values[i] = F(1) / (exp(F(-SCALE) * values[i]) + F(1))
    elif activation == RELU:
        for i in range(rows):
            values[i] = max(values[i], F(0))
    elif activation == CLAMPED:
        for i in range(rows):
            values[i] = min(max(values[i], F(-1)), F(1))
    elif activation == HAT:
        for i in range(rows):
            values[i] = max(F(1) - abs(values[i]), F(0))
    elif activation == GAUSS:
        for i in range(rows):
            values[i] = _gauss(np.float64(values[i]))
    elif activation != IDENTITY:
        for i in range(rows):
            values[i] = exact(activation, np.float64(values[i]))


@kernel(inline="always")
def scale_by_derivative(activation: int, sums: np.ndarray, values: np.ndarray, errors: np.ndarray) -> None:
    """Multiply a node's `errors` by its activation's derivative at `sums`, where it gave `values`. All are (rows,)."""
    if activation == TANH:
        for i in range(len(errors)):
            errors[i] *= F(TANH_SCALE) * (F(1) - values[i] * values[i])
    elif activation == GAUSS:
        for i in range(len(errors)):
            errors[i] *= F(-2 * SCALE) * sums[i] * values[i]
    elif activation != IDENTITY:  # the others make do with a central difference
        for i in range(len(errors)):
            above = exact(activation, sums[i] + DIFFERENCE_STEP)
            below = exact(activation, sums[i] - DIFFERENCE_STEP)
            errors[i] *= (above - below) / (2 * DIFFERENCE_STEP)

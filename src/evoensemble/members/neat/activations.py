"""neat-python's activation functions, with its scale factors, so that its networks mean the same here."""

import numpy as np

from evoensemble.utils.compiled import kernel
from evoensemble.utils.fastmath import F, exp

NAMES = (
    *("identity", "tanh", "sigmoid", "relu", "clamped", "gauss", "sin", "abs", "hat"),
    *("elu", "lelu", "selu", "softplus", "inv", "log", "exp", "square", "cube"),
)
"""Stored genomes hold positions in this list, so it may only grow at its end."""
IDENTITY, TANH, SIGMOID, RELU, CLAMPED, GAUSS, SIN, ABS, HAT = range(9)
ELU, LELU, SELU, SOFTPLUS, INV, LOG, EXP, SQUARE, CUBE = range(9, 18)
LOG2_E = 1.4426950408889634


@kernel
def exact(activation: int, z: float) -> float:
    if activation == TANH:
        return np.tanh(2.5 * z)
    if activation == SIGMOID:
        return 1 / (1 + np.exp(-max(5 * z, -60.0)))
    if activation == RELU:
        return max(z, 0.0)
    if activation == CLAMPED:
        return min(max(z, -1.0), 1.0)
    if activation == GAUSS:
        return np.exp(-5 * min(abs(z), 3.4) ** 2)
    if activation == SIN:
        return np.sin(min(max(5 * z, -60.0), 60.0))
    if activation == ABS:
        return abs(z)
    if activation == HAT:
        return max(0.0, 1 - abs(z))
    if activation == ELU:
        return z if z > 0 else np.expm1(z)
    if activation == LELU:
        return z if z > 0 else 0.005 * z
    if activation == SELU:
        return 1.0507009873554805 * (z if z > 0 else 1.6732632423543772 * np.expm1(z))
    if activation == SOFTPLUS:
        return 0.2 * np.log1p(np.exp(min(5 * z, 60.0)))
    if activation == INV:
        return 1 / z if z else 0.0
    if activation == LOG:
        return np.log(max(z, 1e-7))
    if activation == EXP:
        return np.exp(min(z, 60.0))
    if activation == SQUARE:
        return z * z
    return z * z * z if activation == CUBE else z


@kernel(inline="always")
def _gauss(z: float) -> float:
    return _power_of_two(-5 * LOG2_E * min(abs(z), 3.4) ** 2)


@kernel(inline="always")
def precise_exp(z: float) -> float:
    return _power_of_two(LOG2_E * z)


@kernel(inline="always")
def _power_of_two(power: float) -> float:
    """To far below float32's rounding, in a form that vectorises."""
    whole = np.floor(power + 0.5)
    x = (power - whole) * 0.6931471805599453
    high = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880 + x * (1 / 3628800 + x * (1 / 39916800)))))
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * high)))))
    return series * np.int64((np.int64(whole) + 1023) << 52).view(np.float64)


@kernel(inline="always")
def activate(activation: int, values: np.ndarray, rows: int) -> None:
    """In place. The common ones are vectorised."""
    if activation == TANH:
        for i in range(rows):
            values[i] = F(1) - F(2) / (exp(F(5) * values[i]) + F(1))
    elif activation == SIGMOID:
        for i in range(rows):
            values[i] = F(1) / (exp(F(-5) * values[i]) + F(1))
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
def scale_by_slope(activation: int, sums: np.ndarray, values: np.ndarray, errors: np.ndarray) -> None:
    """Multiply `errors` by the derivative at `sums`, where the activation gave `values`."""
    if activation == TANH:
        for i in range(len(errors)):
            errors[i] *= F(2.5) * (F(1) - values[i] * values[i])
    elif activation == GAUSS:
        for i in range(len(errors)):
            errors[i] *= F(-10) * sums[i] * values[i]
    elif activation != IDENTITY:
        for i in range(len(errors)):
            errors[i] *= (exact(activation, sums[i] + 1e-6) - exact(activation, sums[i] - 1e-6)) / 2e-6

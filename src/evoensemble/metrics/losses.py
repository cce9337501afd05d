"""The losses that members, selection and calibration aim at. Each owns its link, derivatives and intercept.

Throughout, `y` is (rows,) encoded labels, and `raw` is (outputs, rows): a logit for each class, or one number.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

LOWEST_EXPONENT = -30
"""The exponential of anything lower adds nothing to a sum, and is slow to compute with."""
SMALLEST_ERROR = 1e-6
"""In standard deviations of the target. It bounds what is divided by an error."""
LARGEST_REWEIGHTING = 20
"""In `reweighting`, no row weighs more than this many rows of the mean error."""


class Loss(ABC):
    """What a fit minimises."""

    name: ClassVar[str]
    """As in settings and stored files."""
    is_classification: ClassVar[bool] = False
    """Whether `y` holds positions of classes, and not numbers."""
    is_absolute: ClassVar[bool] = False
    """Whether it aims at the median. Compiled kernels, which cannot call a method, are given this flag."""

    def __call__(self, y: np.ndarray, raw: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        """The weighted mean over the rows."""
        return float(np.average(self.pointwise(y, raw), weights=sample_weight))

    @abstractmethod
    def pointwise(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """(rows,) the loss of each row."""

    @abstractmethod
    def gradient_hessian(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivatives of each row's loss by `raw`, in its shape and type."""

    @abstractmethod
    def intercept(self, y: np.ndarray, outputs: int, sample_weight: np.ndarray | None = None) -> np.ndarray:
        """(outputs,) the constant raw prediction with the lowest loss."""

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """(outputs, rows) probabilities, or the number."""
        return raw


class LogLoss(Loss):
    """The cross-entropy of the softmax."""

    name = "log_loss"
    is_classification = True

    def pointwise(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        shifted = raw - raw.max(axis=0)
        return np.log(_exp(shifted).sum(axis=0)) - shifted[y, np.arange(len(y))]

    def gradient_hessian(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the hessian, only the diagonal."""
        probabilities = self.inverse_link(raw)
        is_true_class = y == np.arange(len(raw))[:, None]
        return probabilities - is_true_class, probabilities * (1 - probabilities)

    def intercept(self, y: np.ndarray, outputs: int, sample_weight: np.ndarray | None = None) -> np.ndarray:
        """The log of the classes' shares. A class that has no row counts as half of one."""
        totals = np.bincount(y, sample_weight, outputs)
        return np.log(np.maximum(totals / totals.sum(), 0.5 / len(y)))

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        powers = _exp(raw - raw.max(axis=0))
        return powers / powers.sum(axis=0)


class SquaredError(Loss):
    """Half the squared error, so that the gradient is the error. It aims at the mean."""

    name = "squared_error"

    def pointwise(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return (raw[0] - y) ** 2 / 2

    def gradient_hessian(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (raw - y).astype(raw.dtype), np.ones_like(raw)

    def intercept(self, y: np.ndarray, outputs: int, sample_weight: np.ndarray | None = None) -> np.ndarray:
        return np.array([np.average(y, weights=sample_weight)])


class AbsoluteError(Loss):
    """The absolute error. It aims at the median."""

    name = "absolute_error"
    is_absolute = True

    def pointwise(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return np.abs(raw[0] - y)

    def gradient_hessian(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The true hessian is 0. Its expectation under Laplace noise stands in, to give Newton steps their scale."""
        errors = raw - y.astype(raw.dtype)
        noise_scale = max(float(np.abs(errors).mean()), SMALLEST_ERROR)
        return np.sign(errors), np.full_like(raw, 1 / noise_scale)

    def intercept(self, y: np.ndarray, outputs: int, sample_weight: np.ndarray | None = None) -> np.ndarray:
        return np.array([weighted_median(y, sample_weight)])


LOG_LOSS = LogLoss()
SQUARED_ERROR = SquaredError()
ABSOLUTE_ERROR = AbsoluteError()
LOSSES = {loss.name: loss for loss in (LOG_LOSS, SQUARED_ERROR, ABSOLUTE_ERROR)}


def loss_for(outputs: int, name: str | None = None) -> Loss:
    """The loss of that `name`, or else the usual one for a model with that many `outputs`.

    A classifier has an output for each class, and so never just one. Members, which are stored without their target,
    get their loss here, and ask it whether they predict classes.
    """
    if name is not None:
        return LOSSES[name]
    return SQUARED_ERROR if outputs == 1 else LOG_LOSS


def weighted_median(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The least of `values` with at least half of the weight at or below it."""
    order = np.argsort(values, kind="stable")
    running = np.arange(1, len(values) + 1) if weights is None else weights[order].cumsum()
    return float(values[order[running.searchsorted(running[-1] / 2)]])


def reweighting(errors: np.ndarray) -> np.ndarray:
    """(rows,) weights under which the next least-squares fit lowers the absolute error of one with these `errors`.

    This is iteratively reweighted least squares. The weights are 1 / |error|, so that the weighted squared error is
    the absolute one. They are bounded, or the rows that are already fitted would take all the weight.
    """
    sizes = np.abs(errors)
    return 1 / np.maximum(sizes, max(sizes.mean() / LARGEST_REWEIGHTING, SMALLEST_ERROR))


def _exp(values: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(values, LOWEST_EXPONENT))

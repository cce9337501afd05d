"""A factor and offsets for raw predictions, under which logits give true probabilities and numbers true medians."""

import math

import numpy as np

from evoensemble.data.weights import part_of
from evoensemble.metrics.losses import ABSOLUTE_ERROR, weighted_median

MOST_ROWS = 20_000
"""A few parameters need no more rows than this. From a larger table, evenly spaced rows are taken."""
PRIOR_ROWS = 10.0
"""The weight, in rows, of the prior that the logits are calibrated already. It keeps a few rows from overfitting."""
LOG_FACTOR_BOUNDS = (-3, 3)
OFFSET_BOUNDS = (-10, 10)
TOLERANCE = 1e-6
SCALING_ROUNDS = 100
LEAST_SHARE = 1e-12
MEDIAN_FACTORS = np.linspace(1, 0, 21)
"""Predictions may shrink as far as a constant. Among equally good factors, the first is taken."""


def calibration(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Temperature scaling (Guo et al., 2017) with an offset for each class, and a ridge penalty towards no change.

    Parameters
    ----------
    logits : ndarray of shape (classes, rows)
    labels, weights : ndarray of shape (rows,)

    Returns
    -------
    factor : float
    offsets : ndarray of shape (classes,)
        Together they minimise the weighted cross-entropy of `factor * logits + offsets[:, None]`.
    """
    from scipy.optimize import minimize  # not at the top: planning a run imports this module
    from scipy.special import log_softmax

    sample = _sample_of(labels)
    logits = logits[:, sample].astype(np.float64)
    one_hot = labels[sample] == np.arange(len(logits))[:, None]
    weights = weights[sample] / weights[sample].sum()
    penalty = PRIOR_ROWS * (weights @ weights)  # the sum of squares is 1 over the effective number of rows

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The parameters are the log of the factor, and then the offsets."""
        scaled = np.exp(parameters[0]) * logits
        log_probabilities = log_softmax(scaled + parameters[1:, None], axis=0)
        loss = -(log_probabilities * one_hot).sum(axis=0) @ weights
        errors = (np.exp(log_probabilities) - one_hot) * weights
        gradient = np.array([(errors * scaled).sum(), *errors.sum(axis=1)])
        return loss + penalty * parameters @ parameters / 2, gradient + penalty * parameters

    bounds = [LOG_FACTOR_BOUNDS] + [OFFSET_BOUNDS] * len(logits)
    start = np.zeros(len(bounds))
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=TOLERANCE).x
    return float(np.exp(best[0])), best[1:]


def offsets_for_shares(probabilities: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(classes,) offsets to the logs of `probabilities` (rows, classes) that make `shares` their weighted mean.

    They are found by iterative proportional fitting. `weights` (rows,) sum to 1.
    """
    factors = np.ones(len(shares))
    for _ in range(SCALING_ROUNDS):
        means = factors * ((weights / (probabilities @ factors)) @ probabilities)
        factors *= (shares + LEAST_SHARE) / (means + LEAST_SHARE)
    return np.log(factors)


def median_calibration(
    predictions: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """The factor and (1,) offset that minimise the weighted absolute error of `predictions` (rows,)."""
    sample = _sample_of(labels)
    predictions = predictions[sample]
    labels = labels[sample]
    weights = part_of(weights, sample)
    offsets = [weighted_median(labels - factor * predictions, weights) for factor in MEDIAN_FACTORS]
    losses = [
        ABSOLUTE_ERROR(labels, factor * predictions[None] + offset, weights)
        for factor, offset in zip(MEDIAN_FACTORS, offsets, strict=True)
    ]
    best = int(np.argmin(losses))
    return float(MEDIAN_FACTORS[best]), np.array([offsets[best]])


def _sample_of(labels: np.ndarray) -> slice:
    return slice(None, None, math.ceil(len(labels) / MOST_ROWS))

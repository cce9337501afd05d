"""A factor and offsets for raw predictions, under which logits give true probabilities and numbers true medians."""

import numpy as np

from evoensemble.data.weights import part_of
from evoensemble.metrics.losses import ABSOLUTE_ERROR, weighted_median

MOST_ROWS = 20_000
DOUBT = 10.0
"""Rows' worth of belief that the logits are right as they are, which keeps a few rows from overruling them."""
SCALING_ROUNDS = 100
LEAST_SHARE = 1e-12
MEDIAN_FACTORS = np.linspace(1, 0, 21)
"""Predictions may shrink as far as a constant. Among equally good factors, the first is taken."""


def calibration(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The factor and (classes,) offsets that minimise the weighted cross-entropy of `logits` (classes, rows)."""
    from scipy.optimize import minimize  # not at the top: planning a run imports this module
    from scipy.special import log_softmax

    step = -(-len(labels) // MOST_ROWS)
    logits, labels, weights = logits[:, ::step].astype(np.float64), labels[::step], weights[::step]
    truth, weights = labels == np.arange(len(logits))[:, None], weights / weights.sum()
    pull = DOUBT * (weights @ weights)

    def loss(changes: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(changes[0]) * logits
        logs = log_softmax(scaled + changes[1:, None], axis=0)
        errors = (np.exp(logs) - truth) * weights
        slopes = np.array([(errors * scaled).sum(), *errors.sum(axis=1)])
        return -(logs * truth).sum(axis=0) @ weights + pull * changes @ changes / 2, slopes + pull * changes

    bounds = [(-3, 3)] + [(-10, 10)] * len(logits)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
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
    sample = slice(None, None, -(-len(labels) // MOST_ROWS))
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

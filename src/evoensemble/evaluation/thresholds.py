"""The probability from which the positive class is predicted, and the one at which a metric is best."""

from numbers import Real
from typing import Any

import numpy as np

from evoensemble.data.positive_class import require_two_classes
from evoensemble.evaluation.predictions import Predictions
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Ensembles
from evoensemble.utils.errors import UserError

TUNED = "tuned"
"""Asks `fit` for the threshold that is best out of fold."""
CANDIDATES_PER_CLASS = 250
TIE = 1e-7
"""Scores that differ by less are equally good."""
EVEN_ODDS = 0.5


def checked_threshold(threshold: Any, outputs: int) -> float | None:
    """A probability or None, for a model with so many `outputs`."""
    if threshold is None:
        return None
    require_two_classes("threshold", outputs)
    is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
    if not (is_number and 0 <= threshold <= 1):
        raise UserError(f"`threshold`: {threshold!r} is not valid. It should be a probability from 0 to 1.")
    return float(threshold)


def check_request(threshold: float | str | None, outputs: int, metric: Metric) -> None:
    """Refuse, before a fit starts, a `threshold` that could not be set or tuned once it ends."""
    if isinstance(threshold, str) and threshold != TUNED:
        raise UserError(f"`threshold`: {threshold!r} is not valid. It should be a probability from 0 to 1, or {TUNED}.")
    if threshold != TUNED:
        checked_threshold(threshold, outputs)
        return
    require_two_classes("threshold", outputs)
    if metric.response != "label":
        raise UserError(
            f"`threshold`: no threshold changes {metric.name}, so none is best. Give a number, or tune for a metric "
            "such as balanced_accuracy or f1_macro."
        )


def decisions(probabilities: np.ndarray, threshold: float | None, positive: int) -> np.ndarray:
    """(rows,) classes, from `probabilities` (rows, classes). Without a threshold, each is the most probable."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def describe_threshold(pos_label: str, threshold: float) -> str:
    """The rest of a sentence that starts with "The class"."""
    return f"{pos_label} is predicted from a probability of {threshold:.4g} up"


def best_threshold(predictions: Predictions, metric: Metric | str) -> float:
    """The threshold at which the `metric` is best for these predictions.

    It lies midway between two rows' probabilities. Of equally good ones, it is the nearest to a half.
    """
    probabilities = predictions.outputs[:, predictions.positive]
    candidates = _candidates(probabilities, predictions.labels)
    metric = as_metric(metric)
    if metric.is_built_in:
        scores = _scores_of_merged_rows(predictions, metric, candidates)
        tie = TIE
    else:
        scores = _scores_of_all_rows(predictions, metric, candidates)
        tie = TIE * np.ptp(scores)  # a custom metric may be on any scale
    best = candidates[scores >= scores.max() - tie]
    return float(best[np.argmin(np.abs(best - EVEN_ODDS))])


def _scores_of_all_rows(predictions: Predictions, metric: Metric, candidates: np.ndarray) -> np.ndarray:
    """(candidates,) the score at each threshold, for a metric that must be given the rows as they are."""
    scorer = predictions.scorer(metric, slice(None), predictions.weights)
    scores = []
    for threshold in candidates:
        decided = decisions(predictions.outputs, threshold, predictions.positive)
        scores.append(scorer.scores(Ensembles.of_probabilities(np.eye(2)[decided]))[0])
    return np.array(scores)


def _scores_of_merged_rows(predictions: Predictions, metric: Metric, candidates: np.ndarray) -> np.ndarray:
    """(candidates,) the score at each threshold, all in one batch.

    No threshold parts the rows that lie between two neighbouring candidates. So those of each class are merged into
    one row with their total weight, which leaves a few hundred rows of any table.
    """
    probabilities = predictions.outputs[:, predictions.positive]
    candidates_reached = candidates.searchsorted(probabilities, side="right")
    keys, merged_row = np.unique(2 * candidates_reached + predictions.labels, return_inverse=True)
    merged_reached, merged_labels = np.divmod(keys, 2)
    merged_weights = np.bincount(merged_row, predictions.relative_weights)

    # Each candidate is scored as an ensemble would be, by its votes: (candidates, classes, merged rows).
    is_positive = merged_reached > np.arange(len(candidates))[:, None]
    votes = np.empty((len(candidates), 2, len(keys)), np.float32)
    votes[:, predictions.positive] = is_positive
    votes[:, 1 - predictions.positive] = ~is_positive
    return Scorer(merged_labels, metric, merged_weights).scores(Ensembles.of_votes(votes, "share", 1.0))


def _candidates(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rising thresholds, spread over the probabilities of each class, so that a rare one gets as many."""
    levels = np.linspace(0, 1, CANDIDATES_PER_CLASS)
    quantiles = [np.quantile(probabilities[labels == label], levels, method="nearest") for label in np.unique(labels)]

    # One candidate lies just below each quantile, halfway to the next lower probability, and one above them all.
    distinct = np.unique([0, *probabilities])
    above = np.union1d(distinct.searchsorted(np.concatenate(quantiles)), [len(distinct)]).clip(min=1)
    edges = np.append(distinct, 1)
    midpoints = (distinct[above - 1] + edges[above]) / 2
    return np.union1d(midpoints, [EVEN_ODDS])


def cross_fitted_decisions(predictions: Predictions, metric: Metric | str, parts: np.ndarray) -> np.ndarray:
    """(rows,) classes, each under the threshold that is best on the rows of the other `parts` (rows,)."""
    decided = np.empty(len(predictions), np.int64)
    for number in np.unique(parts):
        is_held = parts == number
        others = np.flatnonzero(~is_held)
        threshold = best_threshold(predictions.take(others), metric) if len(others) else None
        decided[is_held] = decisions(predictions.outputs[is_held], threshold, predictions.positive)
    return decided

"""The probability from which the positive class is predicted, and the one at which a metric is best."""

from numbers import Real
from typing import Any

import numpy as np

from evoensemble.data.positive_class import require_two_classes
from evoensemble.evaluation.predictions import Predictions
from evoensemble.metrics.base import Metric, Scorer, as_metric
from evoensemble.metrics.batch import Teams
from evoensemble.utils.errors import UserError

TUNED = "tuned"
"""Asks `fit` for the threshold that is best out of fold."""
TRIED_PER_CLASS = 250
TIE = 1e-7


def checked_threshold(threshold: Any, outputs: int) -> float | None:
    """A probability or None, for a model with so many `outputs`."""
    if threshold is None:
        return None
    require_two_classes("threshold", outputs)
    if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise UserError(f"`threshold`: {threshold!r} is not valid. It should be a probability from 0 to 1.")
    return float(threshold)


def check_request(threshold: float | str | None, outputs: int, metric: Metric) -> None:
    """Refuse before the work what could not be done after it."""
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
    return f"{pos_label} is predicted from a probability of {threshold:.4g} up"


def best_threshold(predictions: Predictions, metric: Metric | str) -> float:
    """It lies midway between two rows' probabilities. Of equally good ones, it is the nearest to a half."""
    probabilities = predictions.outputs[:, predictions.positive]
    candidates = _candidates(probabilities, predictions.labels)
    metric = as_metric(metric)
    score = _scores_of_merged_rows if metric.is_built_in else _scores_of_all_rows
    scores = score(predictions, metric, candidates)
    # A custom metric may be on any scale.
    tie = TIE if metric.is_built_in else TIE * np.ptp(scores)
    return float(min(candidates[scores >= scores.max() - tie], key=lambda threshold: abs(threshold - 0.5)))


def _scores_of_all_rows(predictions: Predictions, metric: Metric, candidates: np.ndarray) -> np.ndarray:
    """(candidates,)"""
    scorer = predictions.scorer(metric, slice(None), predictions.weights)
    scores = []
    for threshold in candidates:
        decided = decisions(predictions.outputs, threshold, predictions.positive)
        scores.append(scorer.scores(Teams.of_probabilities(np.eye(2)[decided]))[0])
    return np.array(scores)


def _scores_of_merged_rows(predictions: Predictions, metric: Metric, candidates: np.ndarray) -> np.ndarray:
    """(candidates,). Rows of one class between two neighbouring candidates are scored as one."""
    probabilities = predictions.outputs[:, predictions.positive]
    labels = predictions.labels
    bins, bin_of_row = np.unique(2 * candidates.searchsorted(probabilities, side="right") + labels, return_inverse=True)
    is_positive = bins // 2 > np.arange(len(candidates))[:, None]
    votes = np.stack([is_positive == (place == predictions.positive) for place in range(2)], axis=1)
    scorer = Scorer(bins % 2, metric, np.bincount(bin_of_row, predictions.counts))
    return scorer.scores(Teams.of_votes(votes.astype(np.float32), "share", 1.0))


def _candidates(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rising thresholds, spread over the probabilities of each class, so that a rare one gets as many."""
    distinct = np.unique([0, *probabilities])
    levels = np.linspace(0, 1, TRIED_PER_CLASS)
    marks = [np.quantile(probabilities[labels == label], levels, method="nearest") for label in np.unique(labels)]
    above = np.union1d(distinct.searchsorted(np.concatenate(marks)), [len(distinct)]).clip(1)
    return np.union1d((distinct[above - 1] + np.append(distinct, 1)[above]) / 2, [0.5])


def cross_fitted_decisions(predictions: Predictions, metric: Metric | str, parts: np.ndarray) -> np.ndarray:
    """(rows,) classes, each under the threshold that is best on the rows of the other `parts` (rows,)."""
    decided = np.empty(len(predictions), np.int64)
    for number in np.unique(parts):
        is_held = parts == number
        threshold = None if is_held.all() else best_threshold(predictions.take(np.flatnonzero(~is_held)), metric)
        decided[is_held] = decisions(predictions.outputs[is_held], threshold, predictions.positive)
    return decided

"""The built-in metrics. Those on a table have scikit-learn's definitions, and score a batch of ensembles at once."""

import math
from typing import NamedTuple

import numpy as np

from evoensemble.metrics.base import Metric, Scorer
from evoensemble.metrics.batch import Ensembles
from evoensemble.metrics.losses import ABSOLUTE_ERROR, SQUARED_ERROR
from evoensemble.utils.compiled import kernel
from evoensemble.utils.errors import UserError


class ClassTotals(NamedTuple):
    """Weighted counts of rows."""

    correct: np.ndarray
    """(ensembles, classes) the true positives of each class."""
    predicted: np.ndarray
    """(ensembles, classes) all rows that are predicted to be of each class."""
    actual: np.ndarray
    """(classes,) the rows that are of each class."""


def _class_totals(ensembles: Ensembles, scorer: Scorer) -> ClassTotals:
    decisions = ensembles.decisions(scorer.labels, scorer.counts)
    actual = np.bincount(scorer.labels, scorer.counts, minlength=decisions.shape[2])
    return ClassTotals(correct=decisions[:, 1], predicted=decisions.sum(axis=1), actual=actual)


def _accuracy(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    """Under the weights of a balanced metric, this is the mean recall of the classes."""
    return ensembles.accuracies(scorer.labels, scorer.weights)


def _f1_macro(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    """The mean is over the classes that occur or are predicted."""
    totals = _class_totals(ensembles, scorer)
    cases = totals.predicted + totals.actual
    f1_of_each = 2 * totals.correct / np.where(cases > 0, cases, 1)
    return f1_of_each.sum(axis=1) / (cases > 0).sum(axis=1)


def _matthews_correlation(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    """For any number of classes (Gorodkin, 2004). It is 0 where the predictions or the labels are all alike."""
    totals = _class_totals(ensembles, scorer)
    scale = scorer.counts.max()  # so that no product of large weights overflows
    correct = totals.correct / scale
    predicted = totals.predicted / scale
    actual = totals.actual / scale
    total = actual.sum()
    covariance = correct.sum(axis=1) * total - predicted @ actual
    predicted_variance = predicted.sum(axis=1) ** 2 - (predicted**2).sum(axis=1)
    actual_variance = total**2 - actual @ actual
    variances = predicted_variance * actual_variance
    return covariance / np.sqrt(np.where(variances > 0, variances, np.inf))


def _roc_auc(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    """Each class that the rows hold against the rest, averaged. With two classes, both areas are the same."""
    present = np.flatnonzero(np.bincount(scorer.labels, scorer.counts))
    if len(present) < 2:
        raise UserError("metric: roc_auc needs two classes among the rows that it scores. Hold out more rows.")
    classes = present[1:] if ensembles.outputs.shape[1] == 2 else present
    areas = np.empty((len(ensembles.members), len(classes)))
    for ensemble in range(len(areas)):
        probabilities = ensembles.probabilities(ensemble)
        for column, label in enumerate(classes):
            values = probabilities[label]
            areas[ensemble, column] = area_under_curve(values, values.argsort(), scorer.labels == label, scorer.counts)
    return areas.mean(axis=1)


@kernel
def area_under_curve(values: np.ndarray, order: np.ndarray, is_positive: np.ndarray, counts: np.ndarray) -> float:
    """The chance that a positive row's value exceeds a negative row's, ties counting half. All are (rows,).

    `order` sorts `values`. Each run of equal values beats the negatives before it, and half of those within it.
    """
    area = 0.0
    negatives = 0.0
    positives = 0.0
    tied_negatives = 0.0
    tied_positives = 0.0
    for place, row in enumerate(order):
        tied_positives += counts[row] * is_positive[row]
        tied_negatives += counts[row] * (not is_positive[row])
        if place == len(order) - 1 or values[order[place + 1]] != values[row]:
            area += tied_positives * (negatives + tied_negatives / 2)
            negatives += tied_negatives
            positives += tied_positives
            tied_negatives = 0.0
            tied_positives = 0.0
    return area / (positives * negatives)


def _mean_loss(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    return scorer.losses(ensembles)


def _root_mean_loss(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    return np.sqrt(scorer.losses(ensembles))


def _r2(ensembles: Ensembles, scorer: Scorer) -> np.ndarray:
    """Where the labels are all alike, it is 1 for no error and else 0."""
    squared_errors = scorer.losses(ensembles)
    if not np.ptp(scorer.labels):
        return (squared_errors == 0).astype(np.float64)
    mean = scorer.weights @ scorer.labels
    variance = scorer.weights @ (scorer.labels - mean) ** 2
    return 1 - squared_errors / variance


accuracy = Metric("classification", "accuracy", _accuracy, bounds=(0, 1), counts_hits=True)
balanced_accuracy = Metric(
    "classification", "balanced accuracy", _accuracy, bounds=(0, 1), counts_hits=True, is_balanced=True
)
f1_macro = Metric("classification", "macro F1", _f1_macro, bounds=(0, 1), is_balanced=True)
matthews_corrcoef = Metric(
    "classification", "Matthews correlation", _matthews_correlation, bounds=(-1, 1), is_balanced=True
)
roc_auc = Metric(
    "classification", "ROC AUC", _roc_auc, bounds=(0, 1), response="proba", ranks_rows=True, seconds_per_output=6e-8
)
log_loss = Metric("classification", "log loss", _mean_loss, sign=-1, bounds=(0, math.inf), response="proba")

rmse = Metric("regression", "RMSE", _root_mean_loss, sign=-1, bounds=(0, math.inf), has_units=True, loss=SQUARED_ERROR)
mae = Metric("regression", "MAE", _mean_loss, sign=-1, bounds=(0, math.inf), has_units=True, loss=ABSOLUTE_ERROR)
r2 = Metric("regression", "R²", _r2, bounds=(-math.inf, 1), loss=SQUARED_ERROR)

reward = Metric("control", "reward", decimals=1)

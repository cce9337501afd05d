"""The metrics of classification. They are scikit-learn's."""

import math
from functools import partial

import numpy as np

from evoensemble.metrics.base import Metric, Scorer
from evoensemble.metrics.batch import Teams
from evoensemble.utils.compiled import kernel
from evoensemble.utils.errors import UserError


def _hits(teams: Teams, rows: Scorer) -> np.ndarray:
    return teams.accuracies(rows.labels, rows.weights)


def _tallies(teams: Teams, rows: Scorer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class: (teams, classes) its right predictions and all of them, and (classes,) its rows."""
    decisions = teams.decisions(rows.labels, rows.counts)
    return decisions[:, 1], decisions.sum(axis=1), np.bincount(rows.labels, rows.counts, decisions.shape[2])


def _f1(teams: Teams, rows: Scorer) -> np.ndarray:
    right, predicted, actual = _tallies(teams, rows)
    cases = predicted + actual
    return (2 * right / np.where(cases > 0, cases, 1)).sum(axis=1) / (cases > 0).sum(axis=1)


def _matthews(teams: Teams, rows: Scorer) -> np.ndarray:
    right, predicted, actual = (tally / rows.counts.max() for tally in _tallies(teams, rows))
    total = actual.sum()
    spread = (predicted.sum(axis=1) ** 2 - (predicted**2).sum(axis=1)) * (total**2 - actual @ actual)
    return (right.sum(axis=1) * total - predicted @ actual) / np.sqrt(np.where(spread > 0, spread, np.inf))


def _areas(teams: Teams, rows: Scorer) -> np.ndarray:
    """Each class that the rows hold against the rest, averaged."""
    present = np.flatnonzero(np.bincount(rows.labels, rows.counts))
    if len(present) < 2:
        raise UserError("metric: roc_auc needs two classes among the rows that it scores. Hold out more rows.")
    classes = present[1:] if teams.outputs.shape[1] == 2 else present
    areas = [
        [area_under_curve(chances[c], chances[c].argsort(), rows.labels == c, rows.counts) for c in classes]
        for chances in map(teams.probabilities, range(len(teams.members)))
    ]
    return np.mean(areas, axis=1)


@kernel
def area_under_curve(values: np.ndarray, order: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> float:
    """The chance that a positive row's value exceeds a negative row's, ties counting half. `order` sorts `values`."""
    area = negatives = positives = tied_negatives = tied_positives = 0.0
    for place, row in enumerate(order):
        tied_positives += counts[row] * positive[row]
        tied_negatives += counts[row] * (not positive[row])
        if place == len(order) - 1 or values[order[place + 1]] != values[row]:
            area += tied_positives * (negatives + tied_negatives / 2)
            negatives, positives = negatives + tied_negatives, positives + tied_positives
            tied_negatives = tied_positives = 0.0
    return area / (positives * negatives)


_metric = partial(Metric, "classification", bounds=(0, 1))
accuracy = _metric("accuracy", _hits, counts_hits=True)
balanced_accuracy = _metric("balanced accuracy", _hits, counts_hits=True, is_balanced=True)
f1_macro = _metric("macro F1", _f1, is_balanced=True)
matthews_corrcoef = _metric("Matthews correlation", _matthews, bounds=(-1, 1), is_balanced=True)
roc_auc = _metric("ROC AUC", _areas, response="proba", ranks_rows=True, seconds_per_output=6e-8)
log_loss = _metric("log loss", lambda teams, rows: rows.losses(teams), response="proba", sign=-1, bounds=(0, math.inf))

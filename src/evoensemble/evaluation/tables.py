"""The figures of a scorecard. Each is a summary of many rows, so that a scorecard gives none of them away."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from evoensemble.evaluation.predictions import TAILS, Predictions
from evoensemble.metrics.base import Metric

OURS = "evoensemble"
MANY_ROWS = 1000
"""From so many, calibration has ten bins in place of five."""
MOST_CURVES = 10
CURVE_POINTS = 100
"""For the rows of the class, and as many for the rest."""
CURVE_DECIMALS = 4
HISTOGRAM_BINS = 40


class ClassCurves(NamedTuple):
    """Of one class against the rest."""

    roc: pd.DataFrame
    """`false_positive_rate` and `recall`."""
    precision_recall: pd.DataFrame
    """`precision` and `recall`, by threshold."""


class Histograms(NamedTuple):
    """Of a numeric target, in its units. Each bin is given by its centre."""

    joint: pd.DataFrame
    """`predicted`, `actual` and the number of `rows`, for each bin that has any."""
    errors: pd.Series
    """The number of rows, by the prediction less the actual value."""


def metrics(predictions: Predictions) -> pd.DataFrame:
    rows = {
        metric.name: (predictions.value(metric), *_confidence_interval(predictions, metric))
        for metric in predictions.metrics
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "low", "high"]).rename_axis("metric")


def _confidence_interval(predictions: Predictions, metric: Metric) -> tuple[float, float]:
    low, high = np.nanquantile(predictions.resampled(metric), TAILS)
    if not math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-12):
        return low, high
    # A bootstrap of rows without a mistake finds no sampling error, and there still is some.
    if metric.name == "accuracy":
        accuracy = predictions.proportion(predictions.classes == predictions.labels, predictions.counts)
        return accuracy.low, accuracy.high
    return math.nan, math.nan


def classes(predictions: Predictions) -> pd.DataFrame:
    """Each class's precision and recall."""
    hits = predictions.classes == predictions.labels
    rows = []
    for place in range(predictions.target.outputs):
        is_actual = predictions.labels == place
        precision = predictions.proportion(hits, predictions.counts * (predictions.classes == place))
        recall = predictions.proportion(hits, predictions.counts * is_actual)
        rows.append((is_actual.sum(), *precision, *recall))
    columns = ["rows", "precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high"]
    return pd.DataFrame(rows, pd.Index(predictions.class_names, name="class"), columns)


def confusion(predictions: Predictions) -> pd.DataFrame:
    """Of rows or, where they have weights, of their weight."""
    names = predictions.class_names
    count = len(names)
    cells = np.bincount(predictions.labels * count + predictions.classes, predictions.weights, count**2)
    return pd.DataFrame(cells.reshape(count, count), pd.Index(names, name="actual"), pd.Index(names, name="predicted"))


def calibration(predictions: Predictions) -> pd.DataFrame:
    """Bins of rows by what was predicted: a number, the positive class's probability, or else the highest."""
    levels = np.linspace(0, 1, 11 if len(predictions) >= MANY_ROWS else 6)
    if predictions.class_names:
        meant = predictions.outputs.argmax(axis=1) if predictions.pos_label is None else predictions.positive
        predicted = predictions.outputs[np.arange(len(predictions)), meant]
        actual = predictions.labels == meant
        edges = levels
    else:
        predicted, actual = _in_units(predictions)
        edges = np.quantile(predicted, levels)
    bins = edges[1:-1].searchsorted(predicted)
    rows = []
    for place in np.unique(bins):
        weights = predictions.counts * (bins == place)
        means = (weights @ values / weights.sum() for values in (predicted, actual))
        rows.append((*edges[place : place + 2], np.count_nonzero(bins == place), *means))
    return pd.DataFrame(rows, columns=["from", "to", "rows", "predicted", "actual"])


def _in_units(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The predicted and the actual values of a numeric target."""
    return predictions.target.in_units(predictions.outputs[:, 0]), predictions.target.in_units(predictions.labels)


def class_curves(predictions: Predictions) -> dict[str, ClassCurves]:
    """For the positive class, or else for each of the most frequent. Rows that are all of one class have none."""
    counts = np.bincount(predictions.labels, minlength=predictions.target.outputs)
    if np.count_nonzero(counts) < 2:
        return {}
    most_frequent = np.sort(np.argsort(-counts, kind="stable")[:MOST_CURVES])
    shown = most_frequent if predictions.pos_label is None else [predictions.positive]
    return {predictions.class_names[place]: _against_rest(predictions, place) for place in shown if counts[place]}


def _against_rest(predictions: Predictions, place: int) -> ClassCurves:
    is_actual = predictions.labels == place
    probabilities = predictions.outputs[:, place]
    # Exact curves would have a point for each row, with its label. So probabilities are rounded down to a grid.
    levels = np.linspace(0, 1, CURVE_POINTS)
    marks = [np.quantile(probabilities[side], levels).round(CURVE_DECIMALS) for side in (is_actual, ~is_actual)]
    grid = np.union1d(np.concatenate(marks), [0])
    rounded = grid[grid.searchsorted(probabilities, side="right") - 1]

    false_positive_rate, recall, _ = roc_curve(is_actual, rounded, sample_weight=predictions.weights)
    roc = pd.DataFrame({"false_positive_rate": false_positive_rate, "recall": recall})
    precision, recall, thresholds = precision_recall_curve(is_actual, rounded, sample_weight=predictions.weights)
    # Its last point, where nothing is predicted, has no threshold.
    return ClassCurves(roc, pd.DataFrame({"precision": precision, "recall": recall}, np.append(thresholds, np.nan)))


def histograms(predictions: Predictions) -> Histograms:
    # Binned while standardised, where no range is too narrow for its bins.
    predicted = predictions.outputs[:, 0].astype(np.float64)
    target = predictions.target
    counts, predicted_edges, actual_edges = np.histogram2d(predicted, predictions.labels, HISTOGRAM_BINS)
    across, up = np.nonzero(counts)
    joint = {
        "predicted": target.in_units(_centres(predicted_edges)[across]),
        "actual": target.in_units(_centres(actual_edges)[up]),
        "rows": counts[across, up],
    }
    errors = (predicted - predictions.labels).astype(np.float32).astype(np.float64)
    error_counts, error_edges = np.histogram(errors, HISTOGRAM_BINS, weights=predictions.counts)
    return Histograms(pd.DataFrame(joint), pd.Series(error_counts, target.spread * _centres(error_edges)))


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2


def comparison(ours: Predictions, baselines: Mapping[str, Predictions], metric: Metric) -> pd.DataFrame:
    """Each model's metrics on the same rows, and the confidence interval of our lead over it in `metric`."""
    shown = [metric, *(other for other in ours.metrics if other.name != metric.name)]
    names = [one.name for one in shown]
    our_draws = ours.resampled(metric)
    rows = {OURS: [*map(ours.value, shown), math.nan, math.nan]}
    for name, theirs in baselines.items():
        leads = metric.sign * (our_draws - theirs.resampled(metric))
        rows[name] = [*map(theirs.value, shown), *np.nanquantile(leads, TAILS)]
    return pd.DataFrame.from_dict(rows, "index", columns=[*names, "lead_low", "lead_high"]).rename_axis("model")

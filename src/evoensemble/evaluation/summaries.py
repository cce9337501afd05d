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
"""The model's name beside the baselines."""
CALIBRATION_BINS = 10
FEW_CALIBRATION_BINS = 5
MANY_ROWS = 1000
"""With fewer, calibration has the smaller number of bins."""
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
    """Each metric's `value`, and its 95% confidence interval from `low` to `high`."""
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
        accuracy = predictions.proportion(predictions.classes == predictions.labels, predictions.relative_weights)
        return accuracy.low, accuracy.high
    return math.nan, math.nan


def classes(predictions: Predictions) -> pd.DataFrame:
    """Each class's precision and recall."""
    hits = predictions.classes == predictions.labels
    rows = []
    for label in range(predictions.target.outputs):
        is_actual = predictions.labels == label
        precision = predictions.proportion(hits, predictions.relative_weights * (predictions.classes == label))
        recall = predictions.proportion(hits, predictions.relative_weights * is_actual)
        rows.append((is_actual.sum(), *precision, *recall))
    columns = ["rows", "precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high"]
    return pd.DataFrame(rows, index=pd.Index(predictions.class_names, name="class"), columns=columns)


def confusion(predictions: Predictions) -> pd.DataFrame:
    """(classes, classes) counts of rows or, where they have weights, sums of those."""
    names = predictions.class_names
    count = len(names)
    cell_of_row = predictions.labels * count + predictions.classes
    matrix = np.bincount(cell_of_row, weights=predictions.weights, minlength=count**2).reshape(count, count)
    return pd.DataFrame(matrix, index=pd.Index(names, name="actual"), columns=pd.Index(names, name="predicted"))


def calibration(predictions: Predictions) -> pd.DataFrame:
    """Bins of rows by what was predicted: a number, the positive class's probability, or else the highest."""
    bin_count = CALIBRATION_BINS if len(predictions) >= MANY_ROWS else FEW_CALIBRATION_BINS
    levels = np.linspace(0, 1, bin_count + 1)
    if predictions.class_names:
        followed_class = predictions.outputs.argmax(axis=1) if predictions.pos_label is None else predictions.positive
        predicted = predictions.outputs[np.arange(len(predictions)), followed_class]
        actual = predictions.labels == followed_class
        edges = levels
    else:
        predicted = predictions.target.in_units(predictions.outputs[:, 0])
        actual = predictions.target.in_units(predictions.labels)
        edges = np.quantile(predicted, levels)

    bin_of_row = edges[1:-1].searchsorted(predicted)
    bins = []
    for index in np.unique(bin_of_row):
        is_inside = bin_of_row == index
        weights = predictions.relative_weights * is_inside
        bins.append(
            {
                "from": edges[index],
                "to": edges[index + 1],
                "rows": np.count_nonzero(is_inside),
                "predicted": weights @ predicted / weights.sum(),
                "actual": weights @ actual / weights.sum(),
            }
        )
    return pd.DataFrame(bins)


def class_curves(predictions: Predictions) -> dict[str, ClassCurves]:
    """For the positive class, or else for each of the most frequent. Rows that are all of one class have none."""
    counts = np.bincount(predictions.labels, minlength=predictions.target.outputs)
    if np.count_nonzero(counts) < 2:
        return {}
    most_frequent = np.sort(np.argsort(-counts, kind="stable")[:MOST_CURVES])
    shown = most_frequent if predictions.pos_label is None else [predictions.positive]
    return {predictions.class_names[label]: _against_rest(predictions, label) for label in shown if counts[label]}


def _against_rest(predictions: Predictions, label: int) -> ClassCurves:
    is_actual = predictions.labels == label
    probabilities = predictions.outputs[:, label]
    # Exact curves would have a point for each row, with its label. So probabilities are rounded down to a grid.
    levels = np.linspace(0, 1, CURVE_POINTS)
    quantiles = [np.quantile(probabilities[side], levels).round(CURVE_DECIMALS) for side in (is_actual, ~is_actual)]
    grid = np.union1d(np.concatenate(quantiles), [0])
    rounded = grid[grid.searchsorted(probabilities, side="right") - 1]

    false_positive_rate, recall, _ = roc_curve(is_actual, rounded, sample_weight=predictions.weights)
    roc = pd.DataFrame({"false_positive_rate": false_positive_rate, "recall": recall})
    precision, recall, thresholds = precision_recall_curve(is_actual, rounded, sample_weight=predictions.weights)
    thresholds = np.append(thresholds, np.nan)  # the last point, where nothing is predicted, has none
    return ClassCurves(roc, pd.DataFrame({"precision": precision, "recall": recall}, index=thresholds))


def histograms(predictions: Predictions) -> Histograms:
    """Of a numeric target's predictions against its values, and of their errors."""
    # Binned while standardised, where no range is too narrow for its bins.
    predicted = predictions.outputs[:, 0].astype(np.float64)
    target = predictions.target
    counts, predicted_edges, actual_edges = np.histogram2d(predicted, predictions.labels, HISTOGRAM_BINS)
    predicted_bins, actual_bins = np.nonzero(counts)
    joint = {
        "predicted": target.in_units(_centres(predicted_edges)[predicted_bins]),
        "actual": target.in_units(_centres(actual_edges)[actual_bins]),
        "rows": counts[predicted_bins, actual_bins],
    }
    # Rounded, so that errors which differ by next to nothing are equal, and need no bins too narrow for floats.
    errors = (predicted - predictions.labels).astype(np.float32).astype(np.float64)
    error_counts, error_edges = np.histogram(errors, HISTOGRAM_BINS, weights=predictions.relative_weights)
    return Histograms(pd.DataFrame(joint), pd.Series(error_counts, target.spread * _centres(error_edges)))


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2


def comparison(ours: Predictions, baselines: Mapping[str, Predictions], metric: Metric) -> pd.DataFrame:
    """Each model's metrics on the same rows, and the confidence interval of our lead over it in `metric`."""
    shown = [metric, *(other for other in ours.metrics if other.name != metric.name)]

    def scores(predictions: Predictions) -> dict[str, float]:
        return {each.name: predictions.value(each) for each in shown}

    our_draws = ours.resampled(metric)
    rows = {OURS: scores(ours) | {"lead_low": math.nan, "lead_high": math.nan}}
    for name, theirs in baselines.items():
        leads = metric.sign * (our_draws - theirs.resampled(metric))
        low, high = np.nanquantile(leads, TAILS)
        rows[name] = scores(theirs) | {"lead_low": low, "lead_high": high}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")

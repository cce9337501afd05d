"""The tables of a scorecard, as numbers."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evoensemble.evaluation.predictions import TAILS, Answers
from evoensemble.metrics.base import metric_named

OURS = "evoensemble"
MANY_ROWS = 1000
"""From so many, calibration has ten bins in place of five."""


def metrics(answers: Answers) -> pd.DataFrame:
    rows = {name: (answers.value(name), *_interval(answers, name)) for name in answers.metrics}
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "low", "high"]).rename_axis("metric")


def _interval(answers: Answers, metric: str) -> tuple[float, float]:
    """A bootstrap of rows without a mistake finds no doubt, and there still is some."""
    low, high = np.quantile(answers.resampled(metric), TAILS)
    if not math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-12):
        return low, high
    if metric == "accuracy":
        return answers.share(answers.classes == answers.labels, answers.counts)[1:]
    return math.nan, math.nan


def classes(answers: Answers) -> pd.DataFrame:
    rows, hits = [], answers.classes == answers.labels
    for place in range(answers.target.outputs):
        predicted, actual = answers.classes == place, answers.labels == place
        precision, recall = (answers.share(hits, answers.counts * among) for among in (predicted, actual))
        rows.append((actual.sum(), *precision, *recall))
    columns = ["rows", *(name + end for name in ("precision", "recall") for end in ("", "_low", "_high"))]
    return pd.DataFrame(rows, _names(answers, "class"), columns)


def confusion(answers: Answers) -> pd.DataFrame:
    """Of rows or, where they have weights, of their weight."""
    count = answers.target.outputs
    cells = np.bincount(answers.labels * count + answers.classes, answers.weights, count**2).reshape(count, count)
    return pd.DataFrame(cells, _names(answers, "actual"), _names(answers, "predicted"))


def _names(answers: Answers, title: str) -> pd.Index:
    return pd.Index(answers.target.levels["class"], name=title)


def calibration(answers: Answers) -> pd.DataFrame:
    """Bins of rows by what was predicted: a number, the second of two classes' probability, or else the highest."""
    count, target = 10 if len(answers) >= MANY_ROWS else 5, answers.target
    if target.outputs == 1:
        predicted, actual = target.in_units(answers.outputs[:, 0]), target.in_units(answers.labels)
        edges = np.quantile(predicted, np.linspace(0, 1, count + 1))
    else:
        meant = np.ones(len(answers), int) if target.outputs == 2 else answers.outputs.argmax(axis=1)
        predicted, actual = answers.outputs[np.arange(len(answers)), meant], answers.labels == meant
        edges = np.linspace(0, 1, count + 1)
    bins = edges[1:-1].searchsorted(predicted)
    rows = []
    for place in np.unique(bins):
        weights = answers.counts * (bins == place)
        means = (weights @ values / weights.sum() for values in (predicted, actual))
        rows.append((*edges[place : place + 2], np.count_nonzero(bins == place), *means))
    return pd.DataFrame(rows, columns=["from", "to", "rows", "predicted", "actual"])


def comparison(models: Mapping[str, Answers], metric: str) -> pd.DataFrame:
    """Each model's metrics on the same rows, and the interval of our lead over it in `metric`."""
    ours, rows = models[OURS].resampled(metric), {}
    for name, answers in models.items():
        leads = metric_named(metric).sign * (ours - answers.resampled(metric)) if name != OURS else [math.nan]
        values = {other: answers.value(other) for other in dict.fromkeys([metric, *models[OURS].metrics])}
        rows[name] = values | dict(zip(("lead_low", "lead_high"), np.quantile(leads, TAILS), strict=True))
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")

"""Predictions beside the true labels: their scores, and the sampling error of those."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evoensemble.data.targets import Target
from evoensemble.data.weights import part_of
from evoensemble.metrics.base import Metric, Scorer, as_metric, built_in_metrics
from evoensemble.metrics.batch import Ensembles
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

TAILS = (0.025, 0.975)
"""The quantiles that bound a 95% confidence interval."""
Z = 1.959964
"""The upper one, for the standard normal distribution."""
FEWEST_DRAWS = 100
MOST_DRAWS = 500
OUTPUTS_DRAWN = 4_000_000
"""Over all draws of the bootstrap, so that a large table gets fewer."""


class Proportion(NamedTuple):
    """A share of rows, with its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Predictions:
    """What a model, or one model for each fold, predicted for labelled rows.

    Parameters
    ----------
    target : Target
    labels : ndarray of shape (rows,)
        As `target` encodes them.
    outputs : ndarray of shape (rows, outputs)
        Probabilities, or the standardised number.
    weights, groups : ndarray of shape (rows,), optional
    decided : ndarray of shape (rows,), optional
        The predicted classes, where a threshold may make them other than the most probable.
    folds : ndarray of shape (rows,), optional
        Which of several models predicted each row.
    positive : int
        Of two classes, the position of the positive one.
    chosen : Metric, optional
        The one that the model was selected by.
    """

    target: Target
    labels: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    decided: np.ndarray | None = None
    folds: np.ndarray | None = None
    positive: int = 1
    chosen: Metric | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> Self:
        """Those of some rows."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict = {name: part[positions] for name, part in parts.items() if isinstance(part, np.ndarray)}
        return replace(self, **arrays)

    @property
    def class_names(self) -> tuple[str, ...]:
        """Empty for a numeric target."""
        return self.target.levels.get("class", ())

    @property
    def pos_label(self) -> str | None:
        """The name of the positive class, or None unless there are two."""
        return self.class_names[self.positive] if self.target.outputs == 2 else None

    @cached_property
    def relative_weights(self) -> np.ndarray:
        """(rows,) weights with a mean of 1."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @cached_property
    def units(self) -> np.ndarray:
        """(rows,) the independent unit of each row, counted from 0: its group, or else the row itself."""
        return np.arange(len(self)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def classes(self) -> np.ndarray:
        """(rows,) the predicted classes."""
        return self.outputs.argmax(axis=1) if self.decided is None else self.decided

    @cached_property
    def metrics(self) -> list[Metric]:
        """Any custom metric, and those of the task that these rows can give: one class has no ROC AUC."""
        built_in = built_in_metrics("classification" if self.class_names else "regression")
        available = [metric for metric in built_in if math.isfinite(self._value_or_nan(metric))]
        if self.chosen is None or self.chosen.is_built_in:
            return available
        return [self.chosen, *available]

    def scorer(self, metric: Metric, rows: np.ndarray | slice, weights: np.ndarray | None) -> Scorer:
        """What scores outputs for the selected `rows`. The `weights` (rows,) are those of all rows."""
        return Scorer(self.labels[rows], metric.for_target(self.target, self.positive), part_of(weights, rows))

    def value(self, metric: Metric | str) -> float:
        """The metric, in its own direction and units."""
        metric = as_metric(metric)
        weights = self.relative_weights if metric.is_built_in else self.weights  # a user's function gets the user's
        return float(self._values(metric, [weights])[0])

    def _value_or_nan(self, metric: Metric) -> float:
        try:
            return self.value(metric)
        except UserError:
            return math.nan

    def resampled(self, metric: Metric | str) -> np.ndarray:
        """(draws,) its values under the Bayesian bootstrap (Rubin, 1981), which never loses a rare class.

        A custom metric may take no weights, so it gets the plain bootstrap, and NaN for a draw that it cannot score.
        The draws are the same for any predictions of these rows, so that differences are paired.
        """
        metric = as_metric(metric)
        rng = stream(0, "bootstrap")
        unit_count = self.units.max() + 1
        draws = min(max(OUTPUTS_DRAWN // self.outputs.size, FEWEST_DRAWS), MOST_DRAWS)
        if metric.is_built_in:
            weightings = (self.relative_weights * rng.exponential(size=unit_count)[self.units] for _ in range(draws))
            return self._values(metric, weightings)
        values = []
        for _ in range(draws):
            times_drawn = np.bincount(rng.integers(unit_count, size=unit_count), minlength=unit_count)
            resample = self.take(np.repeat(np.arange(len(self)), times_drawn[self.units]))
            values.append(resample._value_or_nan(metric))
        return np.array(values)

    def _values(self, metric: Metric, weightings: Iterable[np.ndarray | None]) -> np.ndarray:
        """(weightings,) the metric under each of several weightings of the rows."""
        outputs = self.outputs
        if self.class_names and metric.response == "label":
            outputs = np.eye(self.target.outputs)[self.classes]  # one-hot, so that any threshold decides
        parts = [(rows, Ensembles.of_probabilities(outputs[rows])) for rows in self._scored_apart(metric)]
        sizes = np.array([self.relative_weights[rows].sum() for rows, _ in parts])
        scores = [
            [self.scorer(metric, rows, weights).scores(ensemble)[0] for rows, ensemble in parts]
            for weights in weightings
        ]
        mean_scores = np.array(scores) @ (sizes / sizes.sum())
        return metric.direction(self.target.spread) * mean_scores

    def _scored_apart(self, metric: Metric) -> list[np.ndarray] | list[slice]:
        """The sets of rows whose scores are averaged.

        A fold with many rows of a class leaves its model fewer to train on. Pooled, even constants would then
        rank the rows worse than chance (Forman and Scholz, 2010).
        """
        if self.folds is None or not metric.ranks_rows:
            return [slice(None)]
        folds = [np.flatnonzero(self.folds == number) for number in np.unique(self.folds)]
        rankable = [rows for rows in folds if np.ptp(self.labels[rows]) > 0]
        if not rankable:
            raise UserError(f"metric: {metric.name} needs two classes among the rows of a fold. Bring more rows.")
        return rankable

    def proportion(self, hits: np.ndarray, weights: np.ndarray) -> Proportion:
        """The weighted share of `hits` (rows,), with its score interval (Wilson, 1927).

        Unequal `weights` (rows,) and groups make the rows worth fewer. So the interval is for their effective sample
        size (Kish, 1965).
        """
        total = weights.sum()
        if not total:
            return Proportion(math.nan, math.nan, math.nan)
        share = weights @ hits / total
        size = total**2 / (np.bincount(self.units, weights) ** 2).sum()
        centre = share + Z**2 / (2 * size)
        half_width = Z * math.sqrt(max(0, share * (1 - share)) / size + (Z / size) ** 2 / 4)
        shrinkage = 1 + Z**2 / size
        low = (centre - half_width) / shrinkage
        high = (centre + half_width) / shrinkage
        return Proportion(share, max(0, low), min(1, high))

"""From the user's columns to the inputs of a family's models."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from scipy.special import ndtri

from evoensemble.data.trends import LinearFit
from evoensemble.members.families.extrapolation import Extrapolation
from evoensemble.members.families.target_encoding import TargetMeans, averaged_targets

View = Literal["trees", "plain", "standard", "normal"]
"""How numbers are given. `plain` ones are standardised, `standard` ones also have their outliers drawn in, and `normal`
ones are ranks on a bell curve. `trees` get plain numbers, but ranks for a crowded column."""

SAMPLE_ROWS = 50_000
"""The most rows that quantiles and counts are taken from."""
KNOTS = 128
"""The number of quantiles that are kept of each numeric column."""
ROWS_PER_KNOT = 3
FEW_VALUES = 20
"""A column with no more distinct values keeps them as its knots, since they are no single row's."""
SQUASH = 4.0
"""The `standard` view keeps values within so many standard deviations."""
CROWDED = 1e-4
"""A column is crowded if two of its knots are nearer than this share of its range, as when it spans many decades.
Neither a float32 nor a threshold drawn at random would tell its values apart."""

FEW_LEVELS = 8
"""A category with more values gets target means."""
MANY_LEVELS = 50
"""One with more gets no indicators, and is paired with others like it for further target means."""
MANY_LEVELS_FOR_TREES = 16
MOST_PAIRED = 9
MOST_INDICATORS = 24
"""For each category."""
FEWEST_ROWS = 5
"""For a value to get an indicator."""


@dataclass(frozen=True)
class Encoder:
    """From columns (rows, columns), in double precision and the user's units, to each view's inputs.

    Attributes
    ----------
    levels : ndarray of shape (columns,)
        Each category's number of values, and 0 for a numeric column.
    numeric_columns : ndarray of shape (numeric,)
        The positions of those that vary.
    knots : ndarray of shape (numeric, KNOTS)
        Their quantiles.
    centres, spreads : ndarray of shape (numeric,)
        What standardises them.
    crowded : ndarray
        The positions, among the numeric columns, of those that trees read by rank.
    flagged : ndarray
        The numeric columns that have had missing values. Each gets an input that says so.
    tree_fills : ndarray of shape (numeric,)
        What stands in for a missing value in the view of trees. A stored model may have its own.
    tree_flagged : ndarray
        Likewise, `flagged` in that view.
    indicated : ndarray of shape (2, indicators)
        The column and the code that each one-hot input stands for.
    keyed : ndarray of shape (keys, 2)
        The pairs of columns that get target means. A single column is paired with itself.
    extrapolation : Extrapolation
    means : tuple of TargetMeans
        One for each of `keyed`.
    """

    levels: np.ndarray
    numeric_columns: np.ndarray
    knots: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    crowded: np.ndarray
    flagged: np.ndarray
    tree_fills: np.ndarray
    tree_flagged: np.ndarray
    indicated: np.ndarray
    keyed: np.ndarray
    extrapolation: Extrapolation
    means: tuple[TargetMeans, ...] = ()

    @classmethod
    def fit(cls, columns: np.ndarray, levels: np.ndarray) -> Self:
        """Fit all but the `means` and the `extrapolation`. No label is read, so all folds may share the result."""
        sample = columns[:: math.ceil(len(columns) / SAMPLE_ROWS)].astype(np.float64)
        varies = np.array([len(np.unique(column)) > 1 for column in sample.T])
        is_used = varies | ~varies.any()  # a model needs some input
        numeric_columns = np.flatnonzero((levels == 0) & is_used)
        categories = np.flatnonzero((levels > 0) & is_used)

        knots = np.array([knots_of(sample[:, column]) for column in numeric_columns]).reshape(-1, KNOTS)
        medians = knots[:, KNOTS // 2]
        is_missing = np.isnan(sample[:, numeric_columns])
        filled = np.where(is_missing, medians, sample[:, numeric_columns])
        ranges = knots[:, -1] - knots[:, 0]
        steps = np.diff(knots)
        is_tiny_step = (steps > 0) & (steps < CROWDED * ranges[:, None])
        flagged = numeric_columns[is_missing.any(axis=0)]
        return cls(
            levels=levels,
            numeric_columns=numeric_columns,
            knots=knots,
            centres=filled.mean(axis=0),
            spreads=np.where(ranges > 0, filled.std(axis=0), 1),
            crowded=np.flatnonzero(is_tiny_step.any(axis=1)),
            flagged=flagged,
            tree_fills=medians,
            tree_flagged=flagged,
            indicated=_indicated(sample, categories),
            keyed=_keyed(levels, categories),
            extrapolation=Extrapolation.unbounded(len(levels)),
        )

    def fit_transform_targets(
        self,
        columns: np.ndarray,
        labels: np.ndarray,
        *,
        outputs: int,
        folds: np.ndarray,
        weights: np.ndarray | None,
    ) -> tuple[Self, np.ndarray]:
        """An encoder with the target means of these rows, and the rows' own `target_inputs`, out of `folds` (rows,)."""
        targets = averaged_targets(labels, outputs)
        all_means = []
        all_inputs = []
        for keys in self._keys(columns):
            means, inputs = TargetMeans.fit(keys, targets, is_share=outputs > 1, folds=folds, weights=weights)
            all_means.append(means)
            all_inputs.append(inputs)
        return replace(self, means=tuple(all_means)), side_by_side(all_inputs, len(columns))

    def with_extrapolation(
        self, columns: np.ndarray, target_inputs: np.ndarray, labels: np.ndarray, outputs: int
    ) -> Self:
        """With the range of these rows and, for a numeric target, the trends that they show."""
        extrapolation = Extrapolation.flat(columns, self.numeric_columns)
        if outputs == 1:
            fit = LinearFit.of(self.encode(columns, target_inputs, "plain"), labels)
            extrapolation = extrapolation.with_trends(columns, self.numeric_columns, self.spreads, fit)
        return replace(self, extrapolation=extrapolation)

    def target_inputs(self, columns: np.ndarray) -> np.ndarray:
        """(rows, inputs) what the target means say of new rows."""
        inputs = [means.inputs(keys) for means, keys in zip(self.means, self._keys(columns), strict=True)]
        return side_by_side(inputs, len(columns))

    def _keys(self, columns: np.ndarray) -> list[np.ndarray]:
        """For each of `keyed`, (rows,) a number for the pair of codes. An unseen value's code is -1."""
        codes = {column: columns[:, column].astype(np.int64) + 1 for column in np.unique(self.keyed)}
        return [codes[one] * (self.levels[other] + 1) + codes[other] for one, other in self.keyed]

    def fills(self, view: View) -> np.ndarray:
        """(numeric,) what stands in for a missing value."""
        return self.tree_fills if view == "trees" else self.knots[:, KNOTS // 2]

    def flags(self, view: View) -> np.ndarray:
        """The columns that get an input for being missing."""
        return self.tree_flagged if view == "trees" else self.flagged

    def ranked(self, view: View) -> np.ndarray:
        """The positions, among the numeric columns, of those that are given by rank."""
        if view == "trees":
            return self.crowded
        return np.arange(len(self.numeric_columns) if view == "normal" else 0)

    def one_hot(self, view: View) -> np.ndarray:
        """(2, indicators) those of `indicated` that the view has."""
        most_levels = MANY_LEVELS_FOR_TREES if view == "trees" else MANY_LEVELS
        return self.indicated[:, self.levels[self.indicated[0]] <= most_levels]

    def encode(self, columns: np.ndarray, target_inputs: np.ndarray, view: View) -> np.ndarray:
        """(rows, inputs) float32: the numbers, their flags, the categories' indicators and the `target_inputs`."""
        numbers = columns[:, self.numeric_columns]
        np.copyto(numbers, self.fills(view), where=np.isnan(numbers))
        scaled = ((numbers - self.centres) / self.spreads).astype(np.float32)
        for position in self.ranked(view).tolist():
            scaled[:, position] = np.interp(numbers[:, position], *self._normal_scores[position])
        if view == "standard":
            scaled /= np.sqrt(1 + (scaled / SQUASH) ** 2)
        is_missing = np.isnan(columns[:, self.flags(view)])
        categories, codes = self.one_hot(view)
        indicators = columns.take(categories, axis=1) == codes
        return side_by_side([scaled, is_missing, indicators, target_inputs], len(columns))

    @cached_property
    def _normal_scores(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [normal_scores(knots) for knots in self.knots]

    def content(self) -> dict[str, Any]:
        content = {field.name: getattr(self, field.name) for field in fields(self)}
        content["numbers"] = content.pop("numeric_columns")
        content["means"] = [vars(means) for means in self.means]
        content["extrapolation"] = vars(self.extrapolation)
        return content

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        stored = dict(content)
        stored["numeric_columns"] = stored.pop("numbers")
        stored["means"] = tuple(TargetMeans(**means) for means in content["means"])
        stored["extrapolation"] = Extrapolation(**content["extrapolation"])
        return cls(**stored)


def knots_of(column: np.ndarray) -> np.ndarray:
    """(KNOTS,) evenly spaced quantiles of the values that are not missing."""
    present = column[~np.isnan(column)]
    if not len(present):
        return np.zeros(KNOTS)
    if len(present) < ROWS_PER_KNOT * KNOTS and len(np.unique(present)) > FEW_VALUES:
        # Otherwise the knots, which are stored, would be the training cells themselves. Ties stay exact.
        blocks = np.array_split(np.sort(present), len(present) // ROWS_PER_KNOT)
        present = np.array([block[0] + (block - block[0]).mean() for block in blocks])
    return np.quantile(present, np.linspace(0, 1, KNOTS))


def _indicated(sample: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """The commonest codes of each category. Of two codes, one says all."""
    pairs = []
    for column in categories:
        codes, counts = np.unique(sample[:, column], return_counts=True)
        most = 1 if len(codes) == 2 else MOST_INDICATORS
        commonest = np.argsort(-counts, kind="stable")[:most]
        fewest_rows = min(FEWEST_ROWS, counts.max())
        pairs += [(column, codes[position]) for position in commonest if counts[position] >= fewest_rows]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _keyed(levels: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Each category of more than a few values, and each pair of those with the most."""
    singles = [(column, column) for column in categories if levels[column] > FEW_LEVELS]
    widest = [column for column in np.argsort(-levels, kind="stable") if levels[column] > MANY_LEVELS]
    pairs = combinations(widest[:MOST_PAIRED], 2)
    return np.array([*singles, *pairs], np.int64).reshape(-1, 2)


def normal_scores(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct knots, and the normal score of each one's middle rank."""
    values, firsts, counts = np.unique(knots, return_index=True, return_counts=True)
    return values, ndtri((firsts + counts / 2) / KNOTS)


def side_by_side(parts: list[np.ndarray], rows: int) -> np.ndarray:
    """(rows, all the parts' columns) float32. There may be no parts."""
    out = np.empty((rows, sum(part.shape[1] for part in parts)), np.float32)  # in C's order, whatever the parts' is
    return np.concatenate([out[:, :0], *parts], axis=1, out=out)

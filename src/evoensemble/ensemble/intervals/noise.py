"""A small model of how large a regressor's errors are on each row, which prediction intervals are scaled by.

The logarithm of the errors' size is a sum of step functions, one for each column that predicts it. They are fitted by
gradient boosting under the gamma loss, and cross-validation decides on the number of rounds, which may be none.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

BINS = 64
"""For each column. The last is for missing values, and for categories that are rare or new."""
RANGE_STARTS, RANGE_ENDS = np.triu_indices(BINS, k=1)
"""Every range of the other bins."""
MAX_COLUMNS = 16
"""Boosting goes on with those that look best in its first round."""
MAX_ROWS = 10_000
MAX_ROUNDS = 50
LEARNING_RATE = 0.4
STRETCHES = (1.0, 1.15, 1.3, 1.5)
"""Factors on the whole model. Stopping early shrinks its real effects too, and one of these undoes that."""
MIN_ROWS = 40
MIN_ROWS_PER_SIDE = 8
PRIOR_ROWS = 10.0
"""Each group of rows is shrunk as if it had so many more, with errors of the expected size."""
CUT_PENALTY = 4.0
"""Each cut through a number must gain this many times what one that was drawn at random would."""
REUSE_DISCOUNT = 0.25
"""On the penalty of a column that is already in use, or boosting would stop with its effect half learnt."""
MAX_RATIO = 5.0
"""Beyond this multiple of its expected size, an error pulls no harder."""
MIN_SIZE = 0.02
"""Of the mean error. It keeps intervals from closing on rows that happen to be predicted exactly."""
STANDARD_ERRORS = 1.5
"""By which the model must beat a constant on held-out rows."""
SCALING_ITERATIONS = 10


@dataclass(frozen=True)
class StepFunction:
    """What one column adds to the logarithm of the errors' size.

    Attributes
    ----------
    column : int
    is_category : bool
    edges : ndarray of shape (edges,)
        In rising order: the cuts between a number's bins, or the codes of the categories that have a bin.
    values : ndarray of shape (bins,)
    """

    column: int
    is_category: bool
    edges: np.ndarray
    values: np.ndarray

    @classmethod
    def flat(cls, column: int, cells: np.ndarray, is_category: bool) -> Self:
        """With bins that suit these `cells`, and 0 in each."""
        distinct, counts = np.unique(cells[np.isfinite(cells)].astype(np.float64), return_counts=True)
        if is_category:
            commonest_first = np.argsort(-counts, kind="stable")
            edges = np.sort(distinct[commonest_first[: BINS - 1]])
        else:
            quantiles = (BINS - 1) * (counts.cumsum() - counts / 2) // counts.sum()
            # A cut lies between two values, so that it gives away neither.
            midpoints = (distinct[:-1] + distinct[1:]) / 2
            edges = midpoints[np.diff(quantiles) > 0]
        return cls(column, is_category, edges, np.zeros(BINS))

    def bins(self, cells: np.ndarray) -> np.ndarray:
        """(rows,) positions in `values`."""
        has_bin = np.isin(cells, self.edges) if self.is_category else ~np.isnan(cells)
        return np.where(has_bin, self.edges.searchsorted(cells), len(self.values) - 1)

    def with_values(self, values: np.ndarray) -> Self:
        """From a value for each of the `BINS`. Bins that are not in use, and cuts that change nothing, are dropped."""
        if self.is_category:
            return replace(self, values=np.append(values[: len(self.edges)], values[-1]))
        cuts = np.flatnonzero(np.diff(values[: len(self.edges) + 1]))
        kept_bins = [0, *(cuts + 1), -1]  # the first, the one after each cut, and that of missing values
        return replace(self, edges=self.edges[cuts], values=values[kept_bins])


class _Update(NamedTuple):
    """One round of boosting: what it adds to each of one column's `BINS`."""

    column: int
    values: np.ndarray


def noise_factors(steps: Sequence[StepFunction], columns: np.ndarray) -> np.ndarray:
    """(rows,) how many times the usual size each row's error is expected to be, from `columns` (rows, columns)."""
    logarithms = np.zeros(len(columns))
    for step in steps:
        logarithms += step.values[step.bins(columns[:, step.column])]
    return np.exp(logarithms)


def fit_noise(
    columns: np.ndarray, is_category: np.ndarray, errors: np.ndarray, folds: np.ndarray
) -> tuple[tuple[StepFunction, ...], np.ndarray]:
    """Train a model of the size of `errors`.

    Parameters
    ----------
    columns : ndarray of shape (rows, columns)
        Numbers, with NaN where they are missing, and the codes of categories.
    is_category : ndarray of shape (columns,)
    errors : ndarray of shape (rows,)
    folds : ndarray of shape (rows,)
        Each row's fold, from 0.

    Returns
    -------
    steps : tuple of StepFunction
        The mean of the folds' models. It is empty if no column predicts the errors' size.
    factors : ndarray of shape (rows,)
        The `noise_factors` of each row, from the model that was not trained on it.
    """
    constant_model = ((), np.ones(len(errors)))
    if len(errors) < MIN_ROWS or not folds.any() or not errors.any():
        return constant_model
    sizes = _relative_sizes(errors)
    flat = [StepFunction.flat(column, cells, bool(is_category[column])) for column, cells in enumerate(columns.T)]
    bins = np.column_stack([step.bins(columns[:, step.column]).astype(np.uint8) for step in flat])

    fold_models, held_out = _cross_validate(bins, is_category, sizes, folds)
    rounds, stretch = _best_rounds_and_stretch(sizes, held_out)
    logarithms = stretch * held_out[rounds]
    gains = _losses(sizes, held_out[0]) - _losses(sizes, logarithms)
    if gains.mean() <= STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
        return constant_model

    values = np.zeros((len(flat), BINS))
    for updates in fold_models:
        for update in updates[:rounds]:
            values[update.column] += stretch * update.values / len(fold_models)
    steps = tuple(step.with_values(values[step.column]) for step in flat if values[step.column].any())
    return steps, np.exp(logarithms)


def _cross_validate(
    bins: np.ndarray, is_category: np.ndarray, sizes: np.ndarray, folds: np.ndarray
) -> tuple[list[list[_Update]], np.ndarray]:
    """Each fold's model, and (MAX_ROUNDS + 1, rows) the out-of-fold logarithms after each number of rounds."""
    fold_models = []
    increments = np.zeros((MAX_ROUNDS + 1, len(sizes)), np.float32)
    for fold in np.unique(folds):
        test = np.flatnonzero(folds == fold)
        train = np.flatnonzero(folds != fold)
        train = train[:: math.ceil(len(train) / MAX_ROWS)]
        updates = _boost(bins[train], is_category, sizes[train])
        for number, update in enumerate(updates, start=1):
            increments[number, test] = update.values[bins[test, update.column]]
        fold_models.append(updates)
    return fold_models, increments.cumsum(axis=0)


def _best_rounds_and_stretch(sizes: np.ndarray, held_out: np.ndarray) -> tuple[int, float]:
    """The pair with the lowest loss on the out-of-fold logarithms `held_out` (MAX_ROUNDS + 1, rows)."""
    mean_losses = [[_losses(sizes, stretch * logarithms).mean() for stretch in STRETCHES] for logarithms in held_out]
    rounds, position = np.unravel_index(np.argmin(mean_losses), np.shape(mean_losses))
    return int(rounds), STRETCHES[position]


def _relative_sizes(errors: np.ndarray) -> np.ndarray:
    """(rows,) absolute errors, in the unit that makes 1 the best constant under `_losses`."""
    sizes = np.abs(errors) / np.abs(errors).mean()
    for _ in range(SCALING_ITERATIONS):  # a fixed-point iteration, which only wild errors make necessary
        sizes /= np.minimum(sizes, MAX_RATIO).mean()
    return np.maximum(sizes, MIN_SIZE)


def _losses(sizes: np.ndarray, logarithms: np.ndarray) -> np.ndarray:
    """(rows,) the gamma loss, which here grows only logarithmically beyond `MAX_RATIO`."""
    ratios = sizes / np.exp(logarithms)
    capped = np.minimum(ratios, MAX_RATIO)
    return logarithms + capped * (1 + np.log(ratios / capped))


def _boost(bins: np.ndarray, is_category: np.ndarray, sizes: np.ndarray) -> list[_Update]:
    """Each round moves a range of one number against the rest, or moves each level of one category."""
    candidates = np.arange(bins.shape[1])
    counts = _histograms(bins, np.ones(len(bins)))
    discounts = np.ones(len(candidates))
    ratios = sizes.copy()  # of each error's size to what the model expects so far
    updates: list[_Update] = []
    while len(updates) < MAX_ROUNDS:
        gradients = np.minimum(ratios, MAX_RATIO) - 1
        sums = _histograms(bins[:, candidates], gradients)
        chance = gradients.var() * discounts[candidates]  # the gain of one degree of freedom by chance alone
        split_gains, split_steps = _best_splits(sums, counts[candidates], chance)
        level_gains, level_steps = _level_steps(sums, counts[candidates], chance)
        gains = np.where(is_category[candidates], level_gains, split_gains)
        best = gains.argmax()
        if gains[best] <= 0:
            break
        column = int(candidates[best])
        steps = level_steps[best] if is_category[column] else split_steps[best]
        updates.append(_Update(column, LEARNING_RATE * np.log1p(steps)))
        ratios /= np.exp(updates[-1].values)[bins[:, column]]
        discounts[column] = REUSE_DISCOUNT
        candidates = candidates[np.argsort(-gains, kind="stable")[:MAX_COLUMNS]]
    return updates


def _histograms(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(columns, BINS) the sum of the rows' `values` in each bin."""
    return np.array([np.bincount(column, values, BINS) for column in bins.T])


def _level_steps(sums: np.ndarray, counts: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(columns,) gains and (columns, BINS) mean gradients, if each bin moves by itself."""
    steps = sums / (counts + PRIOR_ROWS)
    freedom = (counts / (counts + PRIOR_ROWS)).sum(axis=1)
    by_chance = chance * (freedom + np.sqrt(2 * freedom))  # a chi-square's mean and standard deviation
    return (sums * steps).sum(axis=1) - by_chance, steps


def _best_splits(sums: np.ndarray, counts: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(columns,) gains and (columns, BINS) mean gradients, if one range of bins moves together, and the rest do.

    A range finds noise that is high in the middle of a column, which no single cut would. Missing values move apart.
    """
    inner_sums, outer_sums = _sums_in_and_out_of_ranges(sums)
    inner_counts, outer_counts = _sums_in_and_out_of_ranges(counts)
    inner_steps = inner_sums / (inner_counts + PRIOR_ROWS)
    outer_steps = outer_sums / (outer_counts + PRIOR_ROWS)
    missing_steps = sums[:, -1] / (counts[:, -1] + PRIOR_ROWS)

    is_allowed = (np.minimum(inner_counts, outer_counts) >= MIN_ROWS_PER_SIDE) | (outer_counts == 0)
    cuts = np.where(RANGE_STARTS > 0, 2, 1)  # a range from the first bin needs only one
    gains = inner_sums * inner_steps + outer_sums * outer_steps - CUT_PENALTY * chance[:, None] * cuts
    best = np.where(is_allowed, gains, -np.inf).argmax(axis=1, keepdims=True)

    def of_best(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, best, axis=1)

    is_inner = (RANGE_STARTS[best] <= np.arange(BINS)) & (np.arange(BINS) < RANGE_ENDS[best])
    steps = np.where(is_inner, of_best(inner_steps), of_best(outer_steps))
    steps[:, -1] = missing_steps
    return of_best(gains)[:, 0] + sums[:, -1] * missing_steps, steps


def _sums_in_and_out_of_ranges(histograms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of shape (columns, ranges), and without the last bin."""
    before = histograms.cumsum(axis=1) - histograms
    inner = before[:, RANGE_ENDS] - before[:, RANGE_STARTS]
    return inner, before[:, -1:] - inner

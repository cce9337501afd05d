"""Target encoding (Micci-Barreca, 2001), for categories with too many values to get an input each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from evoensemble.data.weights import or_ones

NO_KEY = -1
SMOOTHING = 4.0
"""Rows' worth of the overall mean that each value's mean starts from."""
COMMON_ROWS = 10
"""A value with this many rows is kept even if they all lie in one fold, as they do when it is new in time."""
LEAST_SHARE = 1e-4
"""It keeps logits finite."""
MOST_CLASSES = 8
"""Only the commonest classes get target means."""


def indicators(labels: np.ndarray, outputs: int) -> np.ndarray:
    """(rows, outputs) what each output should be: 1 for the row's class and 0 for the others, or the numeric target."""
    if outputs == 1:
        return labels[:, None].astype(np.float32)
    return (labels[:, None] == np.arange(outputs)).astype(np.float32)


def averaged_targets(labels: np.ndarray, outputs: int) -> np.ndarray:
    """(rows, targets) those of the `indicators` that get means."""
    targets = indicators(labels, outputs)
    if outputs == 2:
        return targets[:, 1:]  # one class's share gives the other's
    commonest = np.argsort(-targets.sum(axis=0), kind="stable")[:MOST_CLASSES]
    return targets[:, commonest]


@dataclass(frozen=True)
class TargetMeans:
    """For each value of a category, or of a pair of them: how common it is, and its rows' mean target.

    Attributes
    ----------
    keys : ndarray of shape (keys,)
        The values' codes, in rising order.
    table : ndarray of shape (keys + 1, 1 + targets)
        Their inputs. The last row is for any other value.
    """

    keys: np.ndarray
    table: np.ndarray

    @classmethod
    def fit(
        cls, keys: np.ndarray, targets: np.ndarray, is_share: bool, folds: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        """Take the means of these rows.

        Parameters
        ----------
        keys : ndarray of shape (rows,)
        targets : ndarray of shape (rows, targets)
        is_share : bool
            Whether the targets are indicators of classes, whose means are given as shifts of the logit.
        folds : ndarray of shape (rows,)
        weights : ndarray of shape (rows,), optional

        Returns
        -------
        means : TargetMeans
        inputs : ndarray of shape (rows, 1 + targets)
            For these very rows, each from the other folds alone, so that its own target cannot leak into them.
        """
        values, value_of_row = np.unique(keys, return_inverse=True)
        fold_count = folds.max() + 1
        overall = np.average(targets.astype(np.float64), axis=0, weights=weights)

        # A cell is one value within one fold. Its sums are its rows' weight, and then their weighted targets.
        cell_of_row = value_of_row * fold_count + folds
        cell_count = len(values) * fold_count
        row_weights = or_ones(weights, len(keys))
        summed = [row_weights, *(row_weights * targets.T)]
        cell_sums = np.stack([np.bincount(cell_of_row, column, cell_count) for column in summed], axis=1)
        value_sums = cell_sums.reshape(len(values), fold_count, -1).sum(axis=1)
        rows_by_fold = np.bincount(cell_of_row, minlength=cell_count).reshape(len(values), fold_count)

        # Each row's own input hides the same values as the table will, or members would learn to rely on them.
        rows_elsewhere = rows_by_fold[value_of_row] * (np.arange(fold_count) != folds[:, None])
        sums_elsewhere = (value_sums[value_of_row] - cell_sums[cell_of_row]) * _is_shared(rows_elsewhere)[:, None]

        # The table must not be empty, so it starts with a key that no row has.
        is_kept = _is_shared(rows_by_fold)
        no_rows = np.zeros_like(value_sums[:1])
        table = _as_inputs(np.vstack([no_rows, value_sums[is_kept], no_rows]), overall, is_share)
        return cls(np.append(NO_KEY, values[is_kept]), table), _as_inputs(sums_elsewhere, overall, is_share)

    def inputs(self, keys: np.ndarray) -> np.ndarray:
        """(rows, 1 + targets) for new rows with these `keys` (rows,)."""
        positions = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.table[np.where(self.keys[positions] == keys, positions, -1)]


def _as_inputs(sums: np.ndarray, overall: np.ndarray, is_share: bool) -> np.ndarray:
    """From weights and weighted targets (values, 1 + targets) to log counts and smoothed means, on a scale near 1."""
    counts = sums[:, :1]
    means = (sums[:, 1:] + SMOOTHING * overall) / (counts + SMOOTHING)
    if is_share:
        means = logit(means.clip(LEAST_SHARE, 1 - LEAST_SHARE)) - logit(overall.clip(LEAST_SHARE, 1 - LEAST_SHARE))
    return np.hstack([np.log1p(counts) / 2 - 1, means]).astype(np.float32)


def _is_shared(rows_by_fold: np.ndarray) -> np.ndarray:
    """(values,) whether a value belongs to several rows. One row's value, with its mean, would give that row away.

    Copies of a row, and the rows of a group, lie in one fold and so count once.
    """
    return (np.count_nonzero(rows_by_fold, axis=1) > 1) | (rows_by_fold.sum(axis=1) >= COMMON_ROWS)

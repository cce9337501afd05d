"""What a category says about the target, for categories with too many values to get an input each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from evoensemble.data.weights import or_ones

MOST_CLASSES = 8
NO_KEY = -1
SMOOTHING = 4.0
"""Rows' worth of the overall mean that each value's mean starts from."""
COMMON_ROWS = 10
"""A value with this many rows is kept even if they all lie in one fold, as they do when it is new in time."""


def indicators(labels: np.ndarray, outputs: int) -> np.ndarray:
    """(rows, outputs) what each output should be: 1 for the row's class, or else its number."""
    return (labels[:, None] if outputs == 1 else labels[:, None] == np.arange(outputs)).astype(np.float32)


@dataclass(frozen=True)
class TargetMeans:
    """For each value of one key: how common it is, and how far its rows' target is from the usual."""

    keys: np.ndarray
    table: np.ndarray
    """(keys + 1, inputs). The last row is for a value that was never seen."""

    @classmethod
    def fit(
        cls, keys: np.ndarray, truth: np.ndarray, is_share: bool, folds: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray]:
        """With (rows, inputs) for these very rows, each from the other `folds` alone so that it cannot leak."""
        names, places = np.unique(keys, return_inverse=True)
        count, usual = folds.max() + 1, np.average(truth.astype(np.float64), axis=0, weights=weights)
        cells = places * count + folds
        counts = or_ones(weights, len(keys))
        columns = [counts, *(counts * truth.T)]
        sums = np.stack([np.bincount(cells, column, len(names) * count) for column in columns], axis=1)
        totals = sums.reshape(len(names), count, -1).sum(axis=1)

        def inputs(sums: np.ndarray) -> np.ndarray:
            means = (sums[:, 1:] + SMOOTHING * usual) / (sums[:, :1] + SMOOTHING)
            shifts = logit(means.clip(1e-4, 1 - 1e-4)) - logit(usual.clip(1e-4, 1 - 1e-4)) if is_share else means
            return np.hstack([np.log1p(sums[:, :1]) / 2 - 1, shifts]).astype(np.float32)

        rows_by_fold = np.bincount(cells, minlength=len(names) * count).reshape(len(names), count)
        is_kept = _is_shared(rows_by_fold)
        # Each row's own input hides the same values as the table will, or members would learn to rely on them.
        rows_elsewhere = rows_by_fold[places] * (np.arange(count) != folds[:, None])
        from_other_folds = (totals[places] - sums[cells]) * _is_shared(rows_elsewhere)[:, None]
        # The table must not be empty, so it starts with a key that no row has.
        kept_names = np.append(NO_KEY, names[is_kept])
        unseen = np.zeros_like(totals[:1])
        return cls(kept_names, inputs(np.vstack([unseen, totals[is_kept], unseen]))), inputs(from_other_folds)

    def inputs(self, keys: np.ndarray) -> np.ndarray:
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.table[np.where(self.keys[places] == keys, places, -1)]


def _is_shared(rows_by_fold: np.ndarray) -> np.ndarray:
    """(values,) whether a value belongs to several rows. One row's value, with its mean, would give that row away.

    Copies of a row, and the rows of a group, lie in one fold and so count once.
    """
    return (np.count_nonzero(rows_by_fold, axis=1) > 1) | (rows_by_fold.sum(axis=1) >= COMMON_ROWS)

"""What a category says about the target, for categories with too many values to get an input each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from evoensemble.data.weights import or_ones

MOST_CLASSES = 8
SMOOTHING = 4.0
"""Rows' worth of the overall mean that each value's mean starts from."""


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

        return cls(names, inputs(np.vstack([totals, 0 * totals[:1]]))), inputs(totals[places] - sums[cells])

    def inputs(self, keys: np.ndarray) -> np.ndarray:
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.table[np.where(self.keys[places] == keys, places, -1)]

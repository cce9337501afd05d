"""What a model still gets wrong on some rows, and how far a feature would mend it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.data.weights import or_ones
from evoensemble.features import gains
from evoensemble.features.kinds import Feature, Formula
from evoensemble.metrics.losses import Loss

MOST_OUTPUTS = 4
"""Features are bred for the classes about which the model is least sure."""
LARGEST_ERROR = 4.0
"""A numeric target's errors are clipped at so many times their root mean square, so that a few cannot decide."""
SMOOTHING_ROWS = 10
"""Each cell's step is shrunk as if it had so many more rows, with no error."""


@dataclass(frozen=True)
class Residuals:
    """Rows in random order, with the derivatives of their loss by predictions that did not train on them.

    Attributes
    ----------
    columns : ndarray of shape (rows, columns), float64
        In Fortran's order, so that each column is contiguous.
    derivatives : ndarray of shape (rows, outputs, 2), float32
        Weighted gradients and hessians.
    parts : ndarray of shape (rows,), int64
        Below `gains.PARTS`. Copies of a row, and the rows of a group, are in one part.
    ridge : float
        What is added to a cell's hessian.
    """

    columns: np.ndarray
    derivatives: np.ndarray
    parts: np.ndarray
    ridge: float

    @classmethod
    def of(
        cls,
        columns: np.ndarray,
        labels: np.ndarray,
        raw: np.ndarray,
        *,
        loss: Loss,
        weights: np.ndarray | None,
        parts: np.ndarray,
    ) -> Self:
        """From the raw predictions (outputs, rows)."""
        gradients, hessians = loss.gradient_hessian(labels, raw)
        if loss.is_classification:
            # Of two classes, one says all.
            outputs = np.argsort(-hessians.sum(axis=1), kind="stable")[: min(len(raw) - 1, MOST_OUTPUTS)]
            gradients = gradients[outputs]
            hessians = hessians[outputs]
        else:
            limit = LARGEST_ERROR * np.sqrt(np.mean(gradients**2))
            gradients = gradients.clip(-limit, limit)
        derivatives = np.stack([gradients.T, hessians.T], axis=2) * or_ones(weights, len(labels))[:, None, None]
        return cls(
            columns=np.asfortranarray(columns, np.float64),
            derivatives=np.ascontiguousarray(derivatives, np.float32),
            parts=parts.astype(np.int64),
            ridge=SMOOTHING_ROWS * max(float(derivatives[..., 1].mean()), 1e-3),
        )

    def __len__(self) -> int:
        return len(self.parts)

    def take(self, rows: np.ndarray) -> Self:
        """Those at these positions, or where this mask is true."""
        columns = np.asfortranarray(self.columns[rows])
        return replace(self, columns=columns, derivatives=self.derivatives[rows], parts=self.parts[rows])

    def silenced(self, is_silent: np.ndarray) -> Self:
        """With no weight on the rows where this mask is true, so that they get steps and set none."""
        return replace(self, derivatives=self.derivatives * ~is_silent[:, None, None])

    def cells(self, feature: Feature) -> np.ndarray:
        """(rows,) from 0: the bin of each row's value, or its key's number."""
        cells = np.empty(len(self), np.int64)
        if isinstance(feature, Formula):
            gains.bin_values(feature.values(self.columns), cells)
        else:
            gains.number_keys(feature.values(self.columns), cells)
        return cells

    def gain(self, cells: np.ndarray) -> float:
        """How far a Newton step for each of the `cells` lowers the summed loss of rows that did not set it."""
        return gains.gain_of_cells(cells, int(cells.max()) + 1, self.parts, self.derivatives, self.ridge)

    def steps(self, cells: np.ndarray) -> np.ndarray:
        """(rows, outputs) each row's Newton step, from the rows of its cell in the other parts."""
        sums = gains.cell_sums(cells, int(cells.max()) + 1, self.parts, self.derivatives)
        elsewhere = (sums.sum(axis=2, keepdims=True) - sums)[:, cells, self.parts]
        return (-elsewhere[..., 0] / (elsewhere[..., 1] + self.ridge)).T

    def descents(self, steps: np.ndarray) -> np.ndarray:
        """(rows,) how far these `steps` lower each row's loss, to first order."""
        return -(steps * self.derivatives[..., 0]).sum(axis=1, dtype=np.float64)

    def after(self, steps: np.ndarray) -> Self:
        """Once the predictions have taken these `steps`."""
        derivatives = self.derivatives.copy()
        derivatives[..., 0] += derivatives[..., 1] * steps
        return replace(self, derivatives=derivatives)

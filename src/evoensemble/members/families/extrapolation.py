"""What members predict beyond the training range of a column: as at its edge, plus any trend from there."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.data.drift import ColumnProfile
from evoensemble.data.trends import LinearFit


@dataclass(frozen=True)
class Extrapolation:
    """Trees cannot follow a trend, and the other families follow noise as readily, so neither is left to them.

    Attributes
    ----------
    edges : ndarray of shape (2, columns)
        The least and the greatest training value. They are infinite for a category.
    slopes : ndarray of shape (2, columns)
        Of the encoded target, below and above the edges. They are 0 where the training rows show no trend.
    limits : ndarray of shape (2, columns)
        How far a trend is followed: as far as it stands out of the noise, and at most to where a value is far out of
        range, and more likely a mistake.
    """

    edges: np.ndarray
    slopes: np.ndarray
    limits: np.ndarray

    @classmethod
    def unbounded(cls, width: int) -> Self:
        """It changes no value, and adds nothing."""
        edges = np.repeat([[-np.inf], [np.inf]], width, axis=1)
        return cls(edges, np.zeros((2, width)), edges)

    @classmethod
    def flat(cls, columns: np.ndarray, numeric: np.ndarray) -> Self:
        """With the edges of those `columns` (rows, columns) whose positions are `numeric`, and no trend."""
        unbounded = cls.unbounded(columns.shape[1])
        values = columns[:, numeric]
        edges = unbounded.edges.copy()
        edges[:, numeric] = np.fmin.reduce(values), np.fmax.reduce(values)
        edges = np.where(np.isnan(edges), unbounded.edges, edges)  # a column may be missing throughout
        return replace(unbounded, edges=edges, limits=edges)

    def with_trends(self, columns: np.ndarray, numeric: np.ndarray, spreads: np.ndarray, fit: LinearFit) -> Self:
        """The first inputs of `fit` are the `numeric` ones among the `columns`, divided by their `spreads`."""
        slopes = np.zeros_like(self.slopes)
        limits = self.edges.copy()
        for position, column in enumerate(numeric):
            slopes[:, column] = np.divide(fit.end_slopes(position), spreads[position])
            if slopes[:, column].any():
                values = columns[:, column]
                profile = ColumnProfile.of_numbers(values[~np.isnan(values)], len(values))
                assert profile.least is not None and profile.most is not None  # a column with a trend varies
                below, above = np.multiply(fit.horizons(position), spreads[position])
                limits[0, column] = max(profile.least, self.edges[0, column] - below)
                limits[1, column] = min(profile.most, self.edges[1, column] + above)
        return replace(self, slopes=slopes, limits=limits)

    @property
    def trending(self) -> np.ndarray:
        """The positions of the columns that have a trend."""
        return np.flatnonzero(self.slopes.any(axis=0))

    def clipped(self, columns: np.ndarray) -> np.ndarray:
        """(rows, columns) as members are to see them."""
        return columns.clip(*self.edges)

    def offsets(self, columns: np.ndarray) -> np.ndarray:
        """(rows,) float32 to add to each member's prediction, which is 0 within the edges."""
        trending = self.trending
        values = columns[:, trending].clip(*self.limits[:, trending])
        beyond = np.nan_to_num(values - values.clip(*self.edges[:, trending]))
        below, above = self.slopes[:, trending]
        return (beyond * np.where(beyond < 0, below, above)).sum(axis=1).astype(np.float32)

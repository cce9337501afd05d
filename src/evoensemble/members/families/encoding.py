"""The user's columns as each family wants them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from scipy.special import ndtri

from evoensemble.members.families.target_encoding import MOST_CLASSES, TargetMeans, indicators

View = Literal["trees", "standard", "normal"]
"""Numbers as they are, with gaps below all; standardised, with outliers drawn in; or by rank, as a bell curve."""
FEW_LEVELS, MANY_LEVELS, MOST_PAIRED = 8, 50, 9
MOST_INDICATORS, FEWEST_ROWS = 24, 5
KNOTS, SAMPLE_ROWS, SQUASH, BELOW_ALL = 128, 50_000, 4.0, -1e9


@dataclass(frozen=True)
class Encoder:
    levels: np.ndarray
    """(columns,) each category's number of values, and 0 for a number."""
    numbers: np.ndarray
    knots: np.ndarray
    """(numbers, KNOTS) their quantiles."""
    flagged: np.ndarray
    """The columns of numbers that have had gaps."""
    indicated: np.ndarray
    """(2, indicators) the column and the code that each one stands for."""
    keyed: np.ndarray
    """(keys, 2) the pairs of columns that get target means. A single column is paired with itself."""
    means: tuple[TargetMeans, ...] = ()

    @classmethod
    def fit(cls, columns: np.ndarray, levels: np.ndarray) -> Self:
        """All but the `means`, so no label is read."""
        sample = columns[:: -(-len(columns) // SAMPLE_ROWS)]
        varies = np.array([len(np.unique(column)) > 1 for column in sample.T])
        numbers = np.flatnonzero((levels == 0) & (varies | ~varies.any()))
        knots = np.array([_knots(sample[:, place]) for place in numbers], np.float32).reshape(-1, KNOTS)
        categories, indicated = np.flatnonzero((levels > 0) & (varies | ~varies.any())), []
        for place in categories:
            codes, counts = np.unique(sample[:, place], return_counts=True)
            common = np.argsort(-counts, kind="stable")[: 1 if len(codes) == 2 else MOST_INDICATORS]
            indicated += [(place, codes[at]) for at in common if counts[at] >= min(FEWEST_ROWS, counts.max())]
        wide = [place for place in np.argsort(-levels, kind="stable") if levels[place] > MANY_LEVELS][:MOST_PAIRED]
        keyed = [(place, place) for place in categories if levels[place] > FEW_LEVELS] + [*combinations(wide, 2)]
        flagged = numbers[np.isnan(sample[:, numbers]).any(axis=0)]
        pairs = (np.array(found, np.int64).reshape(-1, 2) for found in (indicated, keyed))
        return cls(levels, numbers, knots, flagged, next(pairs).T, next(pairs))

    def taught(
        self,
        columns: np.ndarray,
        labels: np.ndarray,
        outputs: int,
        folds: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> tuple[Self, np.ndarray]:
        """With the target means of these rows; and the rows' own inputs from those means, out of `folds` (rows,)."""
        truth = indicators(labels, outputs)
        truth = truth[:, 1:] if outputs == 2 else truth[:, np.argsort(-truth.sum(axis=0), kind="stable")[:MOST_CLASSES]]
        fitted = [TargetMeans.fit(keys, truth, outputs > 1, folds, weights) for keys in self._keys(columns)]
        return replace(self, means=tuple(means for means, _ in fitted)), _beside(columns, [part for _, part in fitted])

    def target_inputs(self, columns: np.ndarray) -> np.ndarray:
        return _beside(
            columns, [means.inputs(keys) for means, keys in zip(self.means, self._keys(columns), strict=True)]
        )

    def _keys(self, columns: np.ndarray) -> list[np.ndarray]:
        codes = {place: columns[:, place].astype(np.int64) + 1 for place in np.unique(self.keyed)}
        return [codes[one] * (self.levels[other] + 1) + codes[other] for one, other in self.keyed]

    def encode(self, columns: np.ndarray, target_inputs: np.ndarray, view: View) -> np.ndarray:
        """(rows, inputs) float32."""
        values, (places, codes) = columns[:, self.numbers], self.indicated
        if view == "trees":
            kept = self.levels[places] <= 2 * FEW_LEVELS
            parts = [np.nan_to_num(values, nan=BELOW_ALL), columns[:, places[kept]] == codes[kept], target_inputs]
            return _beside(columns, parts)
        values = np.where(np.isnan(values), self.knots[:, KNOTS // 2], values)
        if view == "standard":
            values /= np.sqrt(1 + (values / SQUASH) ** 2)
        else:
            for place, knots in enumerate(self.knots):
                values[:, place] = np.interp(values[:, place], *_bell_curve(knots))
        kept = self.levels[places] <= MANY_LEVELS
        gaps = np.isnan(columns[:, self.flagged])
        return _beside(columns, [values, gaps, columns[:, places[kept]] == codes[kept], target_inputs])

    def content(self) -> dict[str, Any]:
        return vars(self) | {"means": [vars(means) for means in self.means]}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        return replace(cls(**content), means=tuple(TargetMeans(**means) for means in content["means"]))


def _knots(column: np.ndarray) -> np.ndarray:
    present = column[~np.isnan(column)]
    return np.quantile(present, (np.arange(KNOTS) + 0.5) / KNOTS) if len(present) else np.zeros(KNOTS)


def _bell_curve(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct knots, and the normal score of each one's middle rank."""
    values, firsts, counts = np.unique(knots, return_index=True, return_counts=True)
    return values, ndtri((firsts + counts / 2) / KNOTS)


def _beside(rows: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(np.hstack([rows[:, :0], *parts], dtype=np.float32))

"""The user's columns as each family wants them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from scipy.special import ndtri

from evoensemble.data.trends import LinearFit
from evoensemble.members.families.extrapolation import Extrapolation
from evoensemble.members.families.target_encoding import MOST_CLASSES, TargetMeans, indicators

View = Literal["trees", "plain", "standard", "normal"]
"""How numbers are given. `plain` ones are standardised, `standard` ones also have their outliers drawn in, and `normal`
ones are ranks on a bell curve. `trees` get plain numbers, but ranks for a crowded column."""
FEW_LEVELS = 8
MANY_LEVELS = 50
MOST_PAIRED = 9
MOST_INDICATORS = 24
FEWEST_ROWS = 5
KNOTS = 128
ROWS_PER_KNOT = 3
FEW_VALUES = 20
SAMPLE_ROWS = 50_000
SQUASH = 4.0
CROWDED = 1e-4
"""A column is crowded if two of its knots are nearer than this share of its range, as when it spans many decades.
Neither a float32 nor a threshold drawn at random would tell its values apart."""


@dataclass(frozen=True)
class Encoder:
    """From columns (rows, columns), in double precision and the user's units, to each view's inputs."""

    levels: np.ndarray
    """(columns,) each category's number of values, and 0 for a number."""
    numbers: np.ndarray
    """(numbers,) the positions of the numeric columns."""
    knots: np.ndarray
    """(numbers, KNOTS) their quantiles."""
    centres: np.ndarray
    spreads: np.ndarray
    """(numbers,) what standardises them."""
    crowded: np.ndarray
    """The positions, among the numbers, of those that trees read by rank."""
    flagged: np.ndarray
    """The numeric columns that have had missing values. Each gets an input that says so."""
    tree_fills: np.ndarray
    tree_flagged: np.ndarray
    """For trees: (numbers,) what stands in for a missing value, and the columns that get such an input."""
    indicated: np.ndarray
    """(2, indicators) the column and the code that each one stands for."""
    keyed: np.ndarray
    """(keys, 2) the pairs of columns that get target means. A single column is paired with itself."""
    extrapolation: Extrapolation
    means: tuple[TargetMeans, ...] = ()

    @classmethod
    def fit(cls, columns: np.ndarray, levels: np.ndarray) -> Self:
        """All but the `means` and the `extrapolation`, so no label is read."""
        sample = columns[:: -(-len(columns) // SAMPLE_ROWS)].astype(np.float64)
        varies = np.array([len(np.unique(column)) > 1 for column in sample.T])
        is_used = varies | ~varies.any()
        numbers = np.flatnonzero((levels == 0) & is_used)
        categories = np.flatnonzero((levels > 0) & is_used)

        knots = np.array([_knots(sample[:, place]) for place in numbers]).reshape(-1, KNOTS)
        medians = knots[:, KNOTS // 2]
        is_missing = np.isnan(sample[:, numbers])
        filled = np.where(is_missing, medians, sample[:, numbers])
        ranges = knots[:, -1] - knots[:, 0]
        steps = np.diff(knots)
        flagged = numbers[is_missing.any(axis=0)]
        return cls(
            levels=levels,
            numbers=numbers,
            knots=knots,
            centres=filled.mean(axis=0),
            spreads=np.where(ranges > 0, filled.std(axis=0), 1),
            crowded=np.flatnonzero(((steps > 0) & (steps < CROWDED * ranges[:, None])).any(axis=1)),
            flagged=flagged,
            tree_fills=medians,
            tree_flagged=flagged,
            indicated=_indicated(sample, categories),
            keyed=_keyed(levels, categories),
            extrapolation=Extrapolation.unbounded(len(levels)),
        )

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

    def with_extrapolation(
        self, columns: np.ndarray, target_inputs: np.ndarray, labels: np.ndarray, outputs: int
    ) -> Self:
        """With the range of these rows and, for a numeric target, the trends that they show."""
        extrapolation = Extrapolation.flat(columns, self.numbers)
        if outputs == 1:
            fit = LinearFit.of(self.encode(columns, target_inputs, "plain"), labels)
            extrapolation = extrapolation.with_trends(columns, self.numbers, self.spreads, fit)
        return replace(self, extrapolation=extrapolation)

    def target_inputs(self, columns: np.ndarray) -> np.ndarray:
        return _beside(
            columns, [means.inputs(keys) for means, keys in zip(self.means, self._keys(columns), strict=True)]
        )

    def _keys(self, columns: np.ndarray) -> list[np.ndarray]:
        codes = {place: columns[:, place].astype(np.int64) + 1 for place in np.unique(self.keyed)}
        return [codes[one] * (self.levels[other] + 1) + codes[other] for one, other in self.keyed]

    def fills(self, view: View) -> np.ndarray:
        """(numbers,) what stands in for a missing value."""
        return self.tree_fills if view == "trees" else self.knots[:, KNOTS // 2]

    def flags(self, view: View) -> np.ndarray:
        """The columns that get an input for being missing."""
        return self.tree_flagged if view == "trees" else self.flagged

    def ranked(self, view: View) -> np.ndarray:
        """The positions, among the numbers, of those that are given by rank."""
        if view == "trees":
            return self.crowded
        return np.arange(len(self.numbers) if view == "normal" else 0)

    def one_hot(self, view: View) -> np.ndarray:
        """(2, indicators) those of `indicated` that the view has."""
        most_levels = 2 * FEW_LEVELS if view == "trees" else MANY_LEVELS
        return self.indicated[:, self.levels[self.indicated[0]] <= most_levels]

    def encode(self, columns: np.ndarray, target_inputs: np.ndarray, view: View) -> np.ndarray:
        """(rows, inputs) float32: the numbers, their flags, the categories' indicators and the `target_inputs`."""
        numbers = columns[:, self.numbers]
        np.copyto(numbers, self.fills(view), where=np.isnan(numbers))
        values = ((numbers - self.centres) / self.spreads).astype(np.float32)
        for place in self.ranked(view):
            values[:, place] = np.interp(numbers[:, place], *bell_curve(self.knots[place]))
        if view == "standard":
            values /= np.sqrt(1 + (values / SQUASH) ** 2)
        places, codes = self.one_hot(view)
        is_missing = np.isnan(columns[:, self.flags(view)])
        return _beside(columns, [values, is_missing, columns[:, places] == codes, target_inputs])

    def content(self) -> dict[str, Any]:
        return vars(self) | {"means": [vars(means) for means in self.means], "extrapolation": vars(self.extrapolation)}

    @classmethod
    def from_content(cls, content: dict[str, Any]) -> Self:
        content = _format_4_fields(content) | content
        means = tuple(TargetMeans(**means) for means in content["means"])
        return replace(cls(**content), means=means, extrapolation=Extrapolation(**content["extrapolation"]))


def _format_4_fields(content: dict[str, Any]) -> dict[str, Any]:
    """Up to format 4, columns came standardised and unclipped, and trees read a missing value as the lowest of all."""
    count = len(content["numbers"])
    return {
        "centres": np.zeros(count),
        "spreads": np.ones(count),
        "crowded": np.zeros(0, np.int64),
        "tree_fills": np.full(count, -1e9),
        "tree_flagged": np.zeros(0, np.int64),
        "extrapolation": vars(Extrapolation.unbounded(len(content["levels"]))),
    }


def _knots(column: np.ndarray) -> np.ndarray:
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
    for place in categories:
        codes, counts = np.unique(sample[:, place], return_counts=True)
        common = np.argsort(-counts, kind="stable")[: 1 if len(codes) == 2 else MOST_INDICATORS]
        pairs += [(place, codes[at]) for at in common if counts[at] >= min(FEWEST_ROWS, counts.max())]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _keyed(levels: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Each category of more than a few values, and each pair of those with the most."""
    widest = [place for place in np.argsort(-levels, kind="stable") if levels[place] > MANY_LEVELS][:MOST_PAIRED]
    singles = [(place, place) for place in categories if levels[place] > FEW_LEVELS]
    return np.array([*singles, *combinations(widest, 2)], np.int64).reshape(-1, 2)


def bell_curve(knots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct knots, and the normal score of each one's middle rank."""
    values, firsts, counts = np.unique(knots, return_index=True, return_counts=True)
    return values, ndtri((firsts + counts / 2) / KNOTS)


def _beside(rows: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(np.hstack([rows[:, :0], *parts], dtype=np.float32))

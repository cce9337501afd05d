"""Shapley values of one row's prediction, for any model.

The players are the columns. A coalition is worth the mean prediction over the background's rows, once its columns are
given the explained row's values (Lundberg and Lee, 2017, in the form that is called interventional).

With few columns, every coalition is tried. With more, the values are estimated from *walks* (Štrumbelj and Kononenko,
2010): a background row becomes the explained row one column at a time, in a random order, and each column is credited
with the change that it makes. Each order is also walked in reverse, which is exact for interactions of two columns
(Mitchell et al., 2022). A walk's changes add up to the whole difference, and a column that the model ignores never
makes one, so both of these hold for the estimate too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from evoensemble.utils.seeds import stream

MOST_ENUMERATED = 8
"""Up to so many columns, all coalitions cost about as much as an estimate."""
FIRST_PAIRS = 2
"""Of walks, from each background row. It takes two to show a variance."""
PAIRS_AT_ONCE = 48
MOST_PAIRS = 2000
TOLERANCE = 0.015
"""Walks are added until every standard error is below this share of the row's largest value."""
EVEN_SHARE = 0.25
"""So many of the further walks start anywhere, since a background row's first few may agree by chance."""
CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Game:
    """One row to explain. Everything is encoded already, so that no cell is parsed twice.

    Attributes
    ----------
    predict : callable
        From (rows, features) to (rows,) the output that is explained.
    row : ndarray of shape (features,)
    background : ndarray of shape (background rows, features)
    owners : ndarray of shape (features,)
        The position of the column that each feature comes from.
    columns : int
    """

    predict: Callable[[np.ndarray], np.ndarray]
    row: np.ndarray
    background: np.ndarray
    owners: np.ndarray
    columns: int

    def shapley_values(self) -> np.ndarray:
        """(columns,) they add up to the row's prediction, less the background's mean one."""
        return self._enumerated() if self.columns <= MOST_ENUMERATED else self._estimated()

    def _enumerated(self) -> np.ndarray:
        """Shapley's formula. A coalition's number has a bit for each column."""
        coalitions = np.arange(2**self.columns)
        bits = 1 << np.arange(self.columns)
        is_member = (coalitions[:, None] & bits) > 0
        background_rows = len(self.background)
        starts = np.tile(np.arange(background_rows), len(coalitions))
        outputs = self._predict_mixtures(starts, lambda block: is_member[block // background_rows])
        worths = outputs.reshape(len(coalitions), background_rows).mean(axis=1)

        values = np.empty(self.columns)
        for column, bit in enumerate(bits):
            without = coalitions[~is_member[:, column]]
            sizes = is_member[without].sum(axis=1)
            weights = 1 / (self.columns * comb(self.columns - 1, sizes))
            values[column] = weights @ (worths[without | bit] - worths[without])
        return values

    def _estimated(self) -> np.ndarray:
        """Stratified sampling: further walks start mostly where the credits vary most (Neyman's allocation)."""
        rng = stream(0, "walks")  # the same for every row, so that its place in a table does not matter
        differs = self._differing_columns()
        strata = len(self.background)
        counts = np.zeros((strata, 1))
        sums = np.zeros((strata, self.columns))
        squares = np.zeros((strata, self.columns))
        starts = np.tile(np.arange(strata), FIRST_PAIRS)
        while True:
            credits = self._paired_walks(starts, differs, rng)
            np.add.at(counts, starts, 1)
            np.add.at(sums, starts, credits)
            np.add.at(squares, starts, credits**2)

            values = (sums / counts).mean(axis=0)
            variances = np.maximum(squares - sums**2 / counts, 0) / (counts - 1)
            errors = np.sqrt((variances / counts).sum(axis=0)) / strata
            if errors.max() <= TOLERANCE * np.abs(values).max() or counts.sum() >= MOST_PAIRS:
                return values
            deviations = np.sqrt(variances.sum(axis=1))
            shares = EVEN_SHARE / strata + (1 - EVEN_SHARE) * deviations / deviations.sum()
            starts = rng.choice(strata, PAIRS_AT_ONCE, p=shares)

    def _differing_columns(self) -> np.ndarray:
        """(background rows, columns) where they differ from the row. Elsewhere, a step needs no prediction."""
        is_same = (self.background == self.row) | (np.isnan(self.background) & np.isnan(self.row))
        background_rows, features = np.nonzero(~is_same)
        differs = np.zeros((len(self.background), self.columns), bool)
        differs[background_rows, self.owners[features]] = True
        return differs

    def _paired_walks(self, starts: np.ndarray, differs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(pairs, columns) the mean credits of a walk and its reverse, from each of the background rows `starts`."""
        forward = rng.random((len(starts), self.columns)).argsort(axis=1)
        orders = np.concatenate([forward, forward[:, ::-1]])
        credits = self._walk(np.tile(starts, 2), orders, differs)
        return credits.reshape(2, len(starts), self.columns).mean(axis=0)

    def _walk(self, starts: np.ndarray, orders: np.ndarray, differs: np.ndarray) -> np.ndarray:
        """(walks, columns) credits, from each walk's background row (walks,) and order of columns (walks, columns)."""
        turns = orders.argsort(axis=1)
        # A walk has a point before its first step, and one after each. Only those that are new are predicted.
        is_new = np.ones((len(starts), self.columns + 1), bool)
        is_new[:, 1:] = differs[starts[:, None], orders]
        walks, steps_taken = np.nonzero(is_new)
        outputs = self._predict_mixtures(starts[walks], lambda block: turns[walks[block]] < steps_taken[block, None])
        latest_new = is_new.cumsum().reshape(is_new.shape) - 1
        changes = np.diff(outputs[latest_new], axis=1)
        return np.take_along_axis(changes, turns, axis=1)

    def _predict_mixtures(self, starts: np.ndarray, coalitions: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(mixtures,) predictions for the background rows `starts`, each with some columns taken from the row.

        `coalitions` gives those as (block, columns) booleans for a block of positions, since a wide table's mixtures
        would not fit in memory all at once.
        """
        block_size = max(1, CELLS_AT_ONCE // len(self.row))
        outputs = np.empty(len(starts))
        for block in np.split(np.arange(len(starts)), range(block_size, len(starts), block_size)):
            mixtures = np.where(coalitions(block)[:, self.owners], self.row, self.background[starts[block]])
            outputs[block] = self.predict(np.ascontiguousarray(mixtures))
        return outputs

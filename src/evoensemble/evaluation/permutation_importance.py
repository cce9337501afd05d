"""scikit-learn's permutation importance (Breiman, 2001) and partial dependence (Friedman, 2001), by users' columns.

One column may be encoded as many features, which must be shuffled together. So scikit-learn is given a table of
*source rows*: each cell holds the position of the row that its value is to be taken from. To shuffle or set a column
of that table is to shuffle or set the user's column, and no row is parsed or encoded twice.
"""

from collections.abc import Callable
from itertools import count
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence, permutation_importance

from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.predictions import TAILS
from evoensemble.search.base import Progress
from evoensemble.utils.seeds import stream

Predict = Callable[[np.ndarray], np.ndarray]
"""From source rows (rows, columns) to (rows, outputs) probabilities or standardised numbers."""

BLOCKS = 20
"""Parts of the rows that are scored apart, for the standard error."""
LEAST_PROBABILITY = 1e-6
"""Keeps the log loss finite."""
FEWEST_ROWS = 200
MOST_ROWS = 2000
MOST_CELLS = 100_000
SHUFFLED_ROWS = 3000
"""Over all shuffles of a column."""
FEWEST_SHUFFLES = 2
MOST_SHUFFLES = 10


def sample_size(columns: int) -> int:
    """How many rows to shuffle: fewer of a wide table, since each column costs its own predictions."""
    return min(max(MOST_CELLS // columns, FEWEST_ROWS), MOST_ROWS)


def shuffle_count(rows: int) -> int:
    """How often to shuffle each column: more often if there are few rows."""
    return min(max(SHUFFLED_ROWS // rows, FEWEST_SHUFFLES), MOST_SHUFFLES)


def importances(
    predict: Predict, sample: LabelledRows, *, columns: int, seed: int, progress: Progress | None = None
) -> pd.DataFrame:
    """For each of the `columns`, the rise in log loss or squared error once it is shuffled.

    Returns
    -------
    DataFrame of shape (columns, 4)
        The `importance`, its standard `error`, and a 95% confidence interval from `low` to `high`. The error comes
        from the spread between blocks of rows, and so covers sampling error as well as variation between shuffles.
    """
    rows = len(sample)
    repeats = shuffle_count(rows)
    blocks = np.arange(rows) % BLOCKS
    weights = np.ones(rows) if sample.weights is None else sample.weights
    shares = weights / weights.sum()
    calls = count(1)

    def score_blocks(estimator: _Adapter, X: np.ndarray, y: np.ndarray) -> dict[int, float]:
        """scikit-learn takes each block for a metric of its own, of which more is better."""
        losses = _losses(estimator.predict(X), y)
        if progress:
            progress(next(calls), 1 + columns * repeats)  # the first call is for the rows as they are
        return dict(enumerate(-np.bincount(blocks, shares * losses)))

    by_block = permutation_importance(
        _Adapter(predict),
        _own_rows(rows, columns),
        sample.labels,
        scoring=score_blocks,
        n_repeats=repeats,
        random_state=int(stream(seed, "shuffles").integers(2**32)),
    )
    rises = np.array([block.importances_mean for block in by_block.values()])  # (blocks, columns)
    importance = rises.sum(axis=0)
    # What each block adds beyond its share of the whole. Blocks may differ in weight.
    deviations = rises - np.bincount(blocks, shares)[:, None] * importance
    error = np.sqrt(len(rises)) * deviations.std(axis=0, ddof=1)
    half_width = stdtrit(len(rises) - 1, TAILS[1]) * error  # by Student's t distribution
    return pd.DataFrame(
        {"importance": importance, "error": error, "low": importance - half_width, "high": importance + half_width}
    )


def dependence(
    predict: Predict, sample: LabelledRows, *, columns: int, column: int, source_rows: np.ndarray
) -> np.ndarray:
    """The mean prediction for the `sample`, once all of its rows take their value of `column` from one source row.

    Parameters
    ----------
    predict : callable
    sample : LabelledRows
        The first rows of those that `predict` knows.
    columns, column : int
        How many columns there are, and the position of the one to set.
    source_rows : ndarray of shape (values,)
        For each value to try, a row that has it.

    Returns
    -------
    ndarray of shape (values, outputs)
    """
    result = partial_dependence(
        _Adapter(predict),
        _own_rows(len(sample), columns),
        [column],
        sample_weight=sample.weights,
        custom_values={column: source_rows.astype(float)},
    )
    return result["average"].T


class _Adapter(RegressorMixin, BaseEstimator):
    """A `Predict` as the fitted estimator that scikit-learn asks for."""

    def __init__(self, function: Predict) -> None:
        self.function = function

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.function(X.astype(np.intp))


def _own_rows(rows: int, columns: int) -> np.ndarray:
    """(rows, columns) source rows that change nothing. They are floats, since `partial_dependence` wants those."""
    return np.repeat(np.arange(rows, dtype=float)[:, None], columns, axis=1)


def _losses(outputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows,) squared errors or log losses, from `outputs` (rows, outputs)."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - labels) ** 2
    probability_of_label = outputs[np.arange(len(labels)), labels]
    return -np.log(probability_of_label.clip(LEAST_PROBABILITY))

"""scikit-learn's permutation importance and partial dependence, for columns that may each be many inputs.

scikit-learn is given a table of *lenders*: each cell holds the number of the row whose value it stands for. To
shuffle or set a column of it is to shuffle or set the user's column, and no row is parsed or encoded twice.
"""

from collections.abc import Callable
from itertools import count
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence, permutation_importance

from evoensemble.search.base import Progress
from evoensemble.utils.seeds import stream

Predict = Callable[[np.ndarray], np.ndarray]
"""From lenders (rows, columns) to (rows, outputs) probabilities or standardised numbers."""
BLOCKS = 20
LEAST_CHANCE = 1e-6
FEWEST_ROWS = 200
MOST_ROWS = 2000
MOST_CELLS = 100_000
SHUFFLED_ROWS = 3000
"""Over all shuffles of a column."""
FEWEST_SHUFFLES = 2
MOST_SHUFFLES = 10


def usual_rows(columns: int) -> int:
    """How many to shuffle: fewer of a wide table, since each column costs its own predictions."""
    return min(max(MOST_CELLS // columns, FEWEST_ROWS), MOST_ROWS)


def shuffles(rows: int) -> int:
    return min(max(SHUFFLED_ROWS // rows, FEWEST_SHUFFLES), MOST_SHUFFLES)


class _Borrower(RegressorMixin, BaseEstimator):
    def __init__(self, predict_lent: Predict) -> None:
        self.predict_lent = predict_lent

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_lent(X.astype(np.intp))


def _lenders(rows: int, columns: int) -> np.ndarray:
    return np.repeat(np.arange(float(rows))[:, None], columns, axis=1)


def importances(
    predict_lent: Predict,
    columns: int,
    labels: np.ndarray,
    weights: np.ndarray | None,
    seed: int,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """For each column, the rise in log loss or squared error once it is shuffled, with its standard error.

    Blocks of rows are scored apart. Their spread covers sampling error, as well as variation between shuffles.
    """
    rows = len(labels)
    repeats = shuffles(rows)
    calls = count(1)
    state = int(stream(seed, "shuffles").integers(2**32))
    blocks = np.arange(rows) % BLOCKS
    shares = np.ones(rows) if weights is None else weights
    shares = shares / shares.sum()

    def scores(estimator: _Borrower, X: np.ndarray, y: np.ndarray) -> dict[int, float]:
        outputs = estimator.predict(X)
        if progress:
            progress(next(calls), 1 + columns * repeats)
        is_numeric = outputs.shape[1] == 1
        losses = (outputs[:, 0] - y) ** 2 if is_numeric else -np.log(outputs[np.arange(rows), y].clip(LEAST_CHANCE))
        return dict(enumerate(-np.bincount(blocks, shares * losses)))

    found = permutation_importance(
        _Borrower(predict_lent), _lenders(rows, columns), labels, scoring=scores, n_repeats=repeats, random_state=state
    )
    parts = np.array([block.importances_mean for block in found.values()])
    sizes = np.bincount(blocks, shares)
    mean = parts.sum(axis=0)
    error = np.sqrt(len(parts)) * (parts - sizes[:, None] * mean).std(axis=0, ddof=1)
    reach = stdtrit(len(parts) - 1, 0.975) * error
    return pd.DataFrame({"importance": mean, "error": error, "low": mean - reach, "high": mean + reach})


def dependence(
    predict_lent: Predict, shape: tuple[int, int], column: int, lenders: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """(lenders, outputs) the mean prediction of the first `shape[0]` rows, given each lender's value in `column`."""
    found = partial_dependence(
        _Borrower(predict_lent),
        _lenders(*shape),
        [column],
        sample_weight=None if weights is None else weights[: shape[0]],
        custom_values={column: lenders.astype(float)},
    )
    return found["average"].T

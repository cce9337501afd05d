"""The background of Shapley values: made-up rows that stand for the training table, and are none of its rows.

Only each column's own distribution is stored, as a short sorted list of equally likely values. The rows are a Latin
hypercube over those lists: every column is shuffled by itself, so nothing tells which values were ever in one row.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from evoensemble.data.parsing.dates import SECONDS_A_DAY
from evoensemble.data.preprocessing import MISSING_LEVEL, Preprocessing
from evoensemble.data.schema import Schema

ROWS = 32
QUANTILES = 16
"""Of a column of numbers. Each serves two rows, which keeps a small model's file small."""
FEWEST_SHARING = 3
"""A value that so many rows share is stored as it is."""
OTHER = "(other)"
"""Stands for the rarest categories, which could identify a row. A model reads it as an unseen one."""


@dataclass(frozen=True)
class Background:
    """A summary of the training rows, column by column.

    Attributes
    ----------
    strata : list of lists
        For each column that is used, equally likely values as they are once parsed. None is a missing value.
    """

    strata: list[list[Any]]

    @classmethod
    def fit(cls, preprocessing: Preprocessing, values: pd.DataFrame, weights: np.ndarray | None = None) -> Self:
        """From the training rows' parsed `values`, and their `weights` (rows,) if they have any."""
        strata: list[list[Any]] = []
        for column in preprocessing.schema.used:
            series = values[column.name]
            if column.kind == "category":
                strata.append(_category_strata(series, preprocessing.steps[column.name]["levels"], weights))
            else:
                # Rounding a date would put every time of day at midnight.
                strata.append(_number_strata(series.to_numpy(), weights, rounds=column.kind != "date"))
        return cls(strata)

    def values(self, schema: Schema) -> pd.DataFrame:
        """(`ROWS`, used columns) the rows, as `Schema.parse` would give them."""
        rng = np.random.RandomState(0)  # unlike a Generator's, its stream is the same in every release of NumPy
        columns = {}
        for column, strata in zip(schema.used, self.strata, strict=True):
            shuffled = [strata[position % len(strata)] for position in rng.permutation(ROWS)]
            columns[column.name] = pd.Series(shuffled, dtype="str" if column.kind == "category" else "float64")
        return pd.DataFrame(columns)

    def table(self, schema: Schema) -> pd.DataFrame:
        """(`ROWS`, columns) the rows, as a user would pass them to `predict`. A column that is left out is empty."""
        return unparsed(self.values(schema), schema).reindex(columns=[column.name for column in schema.columns])


def unparsed(values: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Parsed `values`, with dates, times and booleans in their own types again."""
    table = values.copy()
    for column in schema.used:
        series = values[column.name]
        if column.kind == "date":
            table[column.name] = (series * SECONDS_A_DAY).round().to_numpy().astype("datetime64[s]")
        elif column.kind == "time":
            table[column.name] = pd.to_timedelta(series, unit="s")
        elif column.kind == "boolean":
            table[column.name] = series.map({0.0: False, 1.0: True})
    return table


def _stratum_middles(keys: np.ndarray, weights: np.ndarray | None, count: int) -> np.ndarray:
    """(count,) the key in the middle of each of so many equally heavy parts of the sorted `keys`. NaN sorts last."""
    distinct, positions = np.unique(keys, return_inverse=True)
    cumulative = np.bincount(positions, weights).cumsum()
    middles = (np.arange(count) + 0.5) / count
    return distinct[cumulative.searchsorted(middles * cumulative[-1])]


def _category_strata(categories: pd.Series, common: list[str], weights: np.ndarray | None) -> list[str | None]:
    codes, levels = pd.factorize(categories.fillna(MISSING_LEVEL), sort=True)
    counts = np.bincount(codes)
    commonest_first = np.argsort(-counts, kind="stable")
    ranks = commonest_first.argsort()
    strata: list[str | None] = []
    for code in commonest_first[_stratum_middles(ranks[codes], weights, ROWS)]:
        level = levels[code]
        if level == MISSING_LEVEL:
            strata.append(None)
        else:
            strata.append(level if level in common or counts[code] >= FEWEST_SHARING else OTHER)
    return strata


def _number_strata(numbers: np.ndarray, weights: np.ndarray | None, rounds: bool) -> list[float | None]:
    quantiles = _stratum_middles(numbers, weights, QUANTILES)
    present = quantiles[~np.isnan(quantiles)]
    strata: list[float | None] = []
    for quantile in present.tolist():
        is_shared = np.count_nonzero(numbers == quantile) >= FEWEST_SHARING
        strata.append(_rounded(quantile, present) if rounds and not is_shared else quantile)
    return strata + [None] * (QUANTILES - len(present))


def _rounded(quantile: float, quantiles: np.ndarray) -> float:
    """With just enough digits to keep it well apart from the other `quantiles`, and from 0."""
    others = np.append(quantiles, 0)
    distances = np.abs(others[others != quantile] - quantile)
    if not len(distances):
        return quantile
    decimals = np.ceil(-np.log10(distances.min() / 2))
    return round(quantile, int(decimals))

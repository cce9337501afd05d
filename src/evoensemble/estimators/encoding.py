"""Text, dates and gaps as numbers, for all the estimators."""

import warnings
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from evoensemble.data.frames import as_frame, in_pandas
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError


def parsed(rows: Any, keep_numbers: bool = False) -> tuple[Schema, pd.DataFrame]:
    """An array's numeric columns are all kept. Of a frame's, identifiers and constant ones are left out."""
    frame = as_frame(rows)
    is_array = not isinstance(in_pandas(rows), pd.DataFrame)
    kept = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf" and (keep_numbers or is_array)]
    schema, values = Schema.infer(frame, Reading(types=dict.fromkeys(kept, "number")), "X")
    if left_out := [f"{column.name} ({column.reason})" for column in schema.columns if column.reason]:
        warnings.warn(f"These columns are left out: {', '.join(left_out)}.", stacklevel=3)
    for note in schema.notes:
        warnings.warn(note, stacklevel=3)
    if not schema.used:
        raise UserError("X has no column to learn from. Pass numbers, categories or dates that vary.")
    return schema, values


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers, and an indicator for each category. The `schema` keeps the columns' kinds across folds."""

    schema: Schema | None = None  # older pickles have none

    def __init__(self, schema: Schema | None = None) -> None:
        self.schema = schema

    def fit(self, X: Any, y: Any = None) -> Self:
        schema = self.schema or parsed(X)[0]
        self.preprocessing_ = self._learn(schema, _values(schema, X))
        return self

    def _learn(self, schema: Schema, values: pd.DataFrame) -> Preprocessing:
        return Preprocessing.fit(schema, values)

    def transform(self, X: Any) -> np.ndarray:
        return self.preprocessing_.encode(_values(self.preprocessing_.schema, X))


class CountEncoder(TableEncoder):
    """Nothing is negative. Counts stay as they are, while dates and columns with negative numbers run from 0 to 1."""

    def _learn(self, schema: Schema, values: pd.DataFrame) -> Preprocessing:
        preprocessing = Preprocessing.fit(schema, values, scale=False)
        for column in schema.used:
            numbers = values[column.name].dropna()
            if column.kind != "category" and len(numbers) and (column.kind != "number" or numbers.min() < 0):
                preprocessing.steps[column.name] |= {"centre": numbers.min(), "spread": np.ptp(numbers) or 1.0}
        return preprocessing

    def transform(self, X: Any) -> np.ndarray:
        return super().transform(X).clip(min=0)


class Lookout:
    """Warns of rows unlike those given to `fit`, in whatever form the members take them.

    Members may understand what the table reader cannot. It then has nothing to say.
    """

    def __init__(self, rows: Any) -> None:
        self.preprocessing: Preprocessing | None = None
        with suppress(UserError), warnings.catch_warnings(action="ignore"):
            self.preprocessing = Preprocessing.fit(*parsed(rows))

    def check(self, rows: Any) -> None:
        if self.preprocessing:
            with suppress(UserError):
                self.preprocessing.transform(_values(self.preprocessing.schema, rows))


def _values(schema: Schema, rows: Any) -> pd.DataFrame:
    return schema.parse(schema.named(rows), Reading(), "X")

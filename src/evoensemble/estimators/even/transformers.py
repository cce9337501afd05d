"""Parsing, encoding and imputing the columns of `X`, as scikit-learn transformers."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import _safe_indexing

from evoensemble.data.frames import as_frame, in_pandas
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

NUMERIC_CONTENTS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
"""What pandas' `infer_dtype` calls a column of objects that holds only numbers."""


def parsed(rows: Any) -> tuple[Schema, pd.DataFrame]:
    """The schema of `X`, and the values of the columns that it uses.

    An array's numeric columns are all kept. Of a frame's, identifiers and constant ones are left out, with a warning.
    """
    frame = as_frame(rows)
    is_array = not isinstance(in_pandas(rows), pd.DataFrame)
    kept = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf" and is_array]
    schema, values = Schema.infer(frame, Reading(types=dict.fromkeys(kept, "number")), "X")
    left_out = [f"{column.name} ({column.reason})" for column in schema.columns if column.reason]
    if left_out:
        warnings.warn(f"These columns are left out: {', '.join(left_out)}.", stacklevel=3)
    for note in schema.notes:
        warnings.warn(note, stacklevel=3)
    if not schema.used:
        raise UserError("X has no column to train on. Pass numbers, categories or dates that vary.")
    return schema, values


def parsed_by(schema: Schema, rows: Any) -> pd.DataFrame:
    """The values of other rows, read as those were that gave the `schema`."""
    return schema.parse(schema.named(rows), Reading(), "X")


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column holds only numbers and missing values, and is not declared as categories."""
    if cells.dtype == object:
        return pd.api.types.infer_dtype(cells, skipna=True) in NUMERIC_CONTENTS
    return cells.dtype.kind in "biuf"


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardised numbers, and an indicator for each category.

    Parameters
    ----------
    schema : Schema
        Inferred from all rows, so that a column is of the same kind in every fold.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's scale or categories."""
        self.preprocessing_ = self._fit_preprocessing(parsed_by(self.schema, X))
        return self

    def _fit_preprocessing(self, values: pd.DataFrame) -> Preprocessing:
        return Preprocessing.fit(self.schema, values)

    def transform(self, X: Any) -> np.ndarray:
        """(rows, features), with nothing missing."""
        return self.preprocessing_.encode(parsed_by(self.schema, X))


class CountEncoder(TableEncoder):
    """For members that refuse negative numbers. Counts stay as they are; dates and signed numbers run from 0 to 1."""

    def _fit_preprocessing(self, values: pd.DataFrame) -> Preprocessing:
        preprocessing = Preprocessing.fit(self.schema, values, scale=False)
        for column in self.schema.used:
            numbers = values[column.name].dropna()
            if column.kind == "category" or numbers.empty:
                continue
            if column.kind != "number" or numbers.min() < 0:
                preprocessing.steps[column.name] |= {"centre": numbers.min(), "spread": np.ptp(numbers) or 1.0}
        return preprocessing

    def transform(self, X: Any) -> np.ndarray:
        """(rows, features). A value below the training range becomes 0."""
        return super().transform(X).clip(min=0)


class ColumnDropper(TransformerMixin, BaseEstimator):
    """Leaves out the columns at these positions. The others keep their names and types."""

    def __init__(self, columns: Sequence[int]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the positions of the other columns."""
        self.kept_ = np.delete(np.arange(X.shape[1]), list(self.columns))
        return self

    def transform(self, X: Any) -> Any:
        """(rows, other columns), as the same kind of table as `X`."""
        return _safe_indexing(X, self.kept_, axis=1)


class Imputer(TransformerMixin, BaseEstimator):
    """Fills in a column's median, or its most frequent value. The columns keep their names, places and types.

    Parameters
    ----------
    columns : sequence of int
        The positions of the columns to fill.
    """

    def __init__(self, columns: Sequence[int]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the value to fill each column with."""
        frame = pd.DataFrame(X)
        self.fills_ = {position: _typical(frame.iloc[:, position].dropna()) for position in self.columns}
        return self

    def transform(self, X: Any) -> Any:
        """A filled copy, or `X` itself if there is nothing to fill."""
        incomplete = self.incomplete_columns(X)
        if not incomplete:
            return X
        frame = pd.DataFrame(X).copy()
        for position in incomplete:
            cells = frame.iloc[:, position]
            try:
                frame.isetitem(position, cells.fillna(self.fills_[position]))
            except (TypeError, ValueError):  # its type cannot hold the value, as when these rows lack a category
                frame.isetitem(position, cells.astype(object).fillna(self.fills_[position]))
        return frame if isinstance(X, pd.DataFrame) else frame.to_numpy(X.dtype)

    def incomplete_columns(self, X: Any) -> list[int]:
        """Those of `columns` in which `X` has a missing value."""
        has_missing = np.ravel(pd.isna(X).any(axis=0))
        return [position for position in self.columns if has_missing[position]]


def _typical(values: pd.Series) -> Any:
    """The median of numbers, dates or durations, and otherwise the most frequent value."""
    values = values.infer_objects()
    if values.empty:
        return 0
    if values.dtype.kind in "iufmM":
        return values.sort_values().iloc[len(values) // 2]
    codes, _ = pd.factorize(values.map(str))  # as text, since a cell may hold a list
    counts = np.bincount(codes)
    if counts.max() == 1 and isinstance(values.iloc[0], str):
        return ""  # names or free text, of which none is typical, and any would give a training row away
    return values.iloc[np.argmax(codes == counts.argmax())]

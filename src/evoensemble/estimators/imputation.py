"""Filling gaps, while the columns keep their names, places and types."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class GapFiller(TransformerMixin, BaseEstimator):
    """Fills with a value that the column has held: its middle number, or its most frequent anything else."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fills_ = [_typical(column.dropna().infer_objects()) for _, column in pd.DataFrame(X).items()]
        return self

    def transform(self, X: Any) -> Any:
        return self._filled(X, _columns_with_gaps(X))

    def where_needed(self, rows: Any, answer: Callable[[Any], np.ndarray]) -> Any:
        """Fills only the columns in which `answer` cannot take a gap.

        Each column is tried alone, so that what is done to a row does not depend on the gaps of other rows.
        """
        gaps = np.asarray(pd.isna(rows))

        def takes_gap(place: int) -> bool:
            row = rows.take([gaps[:, place].argmax()], axis=0)
            with suppress(Exception):
                return not pd.isna(answer(self._filled(row, set(_columns_with_gaps(row)) - {place}))).any()
            return False

        return self._filled(rows, [place for place in _columns_with_gaps(rows) if not takes_gap(place)])

    def _filled(self, rows: Any, places: Iterable[int]) -> Any:
        if not (places := list(places)):
            return rows
        frame = pd.DataFrame(rows).copy()
        for place in places:
            column, fill = frame.iloc[:, place], self.fills_[place]
            try:
                frame.isetitem(place, column.fillna(fill))
            except (TypeError, ValueError):  # its type cannot hold the value, as when these rows lack a category
                frame.isetitem(place, column.astype(object).fillna(fill))
        return frame if isinstance(rows, pd.DataFrame) else frame.to_numpy(rows.dtype)


def _columns_with_gaps(rows: Any) -> list[int]:
    return np.flatnonzero(pd.isna(rows).any(axis=0)).tolist()


def _typical(values: pd.Series) -> Any:
    if values.empty:
        return 0
    if values.dtype.kind in "iufmM":
        return values.sort_values().iloc[len(values) // 2]
    codes = pd.factorize(values.map(str))[0]  # as text, since a cell may hold a list
    return values.iloc[np.argmax(codes == np.bincount(codes).argmax())]

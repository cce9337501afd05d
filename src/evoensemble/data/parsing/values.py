"""Parsed columns as plain arrays, which cost a few rows far less than pandas' objects do."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

MOST_SEPARATE_COLUMNS = 50
"""A frame of more keeps its numbers in one array. That takes a copy, but pandas is slow with many arrays."""
FIRST_NUMBERS = 100
"""So many numbers mostly show whether a column has fractions."""


class Categories(NamedTuple):
    """A column of categories, of which row `i` has `names[codes[i]]`. So work on a name is done once for all its rows.

    Attributes
    ----------
    codes : ndarray of shape (rows,)
    names : list of str or None
        In the order in which they first appear, with None for a missing value. A name may be listed twice. The last
        is always None, for the code -1, and each of the others has some row.
    """

    codes: np.ndarray
    names: list[str | None]

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        """From (rows,) texts, with NaN for a missing value."""
        codes, names = pd.factorize(texts.array)
        return cls(codes, [*names.tolist(), None])

    def texts(self) -> pd.api.extensions.ExtensionArray:
        """(rows,) with NaN for a missing value."""
        positions = np.where(self.codes < 0, len(self.names) - 1, self.codes)
        return pd.array(pa.array(self.names, pa.large_string()).take(positions), dtype="str")


Values = np.ndarray | Categories
"""One parsed column: (rows,) floats with NaN for a missing value, unless it holds categories."""


def as_array(values: Values) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """(rows,) as a data frame holds the column."""
    return values.texts() if isinstance(values, Categories) else values


def frame_of(columns: Mapping[str, Values], index: pd.Index) -> pd.DataFrame:
    """Parsed columns, by their names, as a data frame."""
    arrays = {name: as_array(values) for name, values in columns.items()}
    return pd.DataFrame(arrays, index=index, copy=len(arrays) > MOST_SEPARATE_COLUMNS)


def has_fractions(numbers: np.ndarray) -> bool:
    """Whether any of the `numbers` (rows,) is neither whole nor NaN."""
    return any((part > np.floor(part)).any() for part in (numbers[:FIRST_NUMBERS], numbers))


def without_missing(numbers: np.ndarray) -> np.ndarray:
    """Those that are not NaN, with no copy if that is all of them."""
    is_missing = np.isnan(numbers)
    return numbers[~is_missing] if np.count_nonzero(is_missing) else numbers

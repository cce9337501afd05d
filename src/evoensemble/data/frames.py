"""Turning arrays, and the data frames of any library, into pandas frames whose columns have text for names."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
import pandas as pd

from evoensemble.utils.errors import UserError


def numbered(count: int) -> list[str]:
    """The names of columns that have none: 1, 2, 3 and so on."""
    return [str(position + 1) for position in range(count)]


def are_records(rows: Any) -> bool:
    """Whether the rows are a list of dictionaries, each from a column's name to its value."""
    return isinstance(rows, list | tuple) and len(rows) > 0 and all(isinstance(row, Mapping) for row in rows)


def in_pandas(rows: Any) -> Any:
    """Another library's frame, or a list of dictionaries, as a pandas frame; and anything else as it is."""
    if are_records(rows):
        return pd.DataFrame([dict(row) for row in rows])
    if isinstance(rows, pd.DataFrame) or not narwhals.dependencies.is_into_dataframe(rows):
        return rows
    return narwhals.from_native(rows, eager_only=True).to_pandas()


def as_frame(rows: Any, names: list[str] | None = None) -> pd.DataFrame:
    """The rows as a pandas frame.

    Parameters
    ----------
    rows : array-like or data frame of shape (rows, columns), or list of dict
    names : list of str, optional
        The columns that a model was fitted on. Columns that have no names get these, or else 1, 2, 3 and so on.

    Returns
    -------
    DataFrame of shape (rows, columns)
        A level of the index that is one of `names` becomes a column too.
    """
    table = in_pandas(rows)
    if isinstance(table, pd.DataFrame) and is_named(table, names) and np.dtype(object) not in table.dtypes.tolist():
        return table
    if np.ndim(table) != 2:
        raise UserError("The rows must be a data frame or a two-dimensional array. For one row, pass [row].")
    frame = pd.DataFrame(table).infer_objects()
    if names:
        frame = _with_index_as_columns(frame, names)
    own_names = pd.Index([str(name) for name in frame.columns])
    if own_names.has_duplicates:
        raise UserError(f"The rows have two columns named {own_names[own_names.duplicated()][0]!r}. Rename one.")
    width = len(own_names)
    positions = list(range(width))
    has_no_names = list(frame.columns) == positions

    if names is None:
        return frame.set_axis(numbered(width) if has_no_names else own_names, axis=1)
    if isinstance(table, pd.DataFrame) and set(names) == set(own_names):
        return frame.set_axis(own_names, axis=1)
    if names == numbered(width) and set(frame.columns) == set(positions):  # pandas counts columns from 0
        return frame.rename(columns=lambda position: str(position + 1))

    # Other libraries make names up for an array's columns, such as `column_0`.
    may_have_made_up_names = table is not rows or pd.api.types.is_integer_dtype(frame.columns)
    goes_by_position = has_no_names or (may_have_made_up_names and names == numbered(len(names)))
    if not goes_by_position:
        return frame.set_axis(own_names, axis=1)
    if len(names) != width:
        raise UserError(f"The rows have {width} columns, and the model was fitted on {len(names)}. Pass the same ones.")
    return frame.set_axis(names, axis=1)


def is_named(frame: pd.DataFrame, names: list[str] | None) -> bool:
    """Whether the frame has just these columns, in this order, as new rows mostly do."""
    return np.asarray(frame.columns).tolist() == names


def _with_index_as_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    levels = [level for level in frame.index.names if level in names and level not in frame.columns]
    return frame.reset_index(levels) if levels else frame

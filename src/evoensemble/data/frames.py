"""Arrays, and the data frames of any library, as pandas frames with text for names."""

from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
import pandas as pd

from evoensemble.utils.errors import UserError


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(place + 1) for place in range(count)]


def in_pandas(rows: Any) -> Any:
    """Another library's frame as a pandas one, and anything else as it is."""
    if isinstance(rows, pd.DataFrame) or not narwhals.dependencies.is_into_dataframe(rows):
        return rows
    return narwhals.from_native(rows, eager_only=True).to_pandas()


def as_frame(rows: Any, names: list[str] | None = None) -> pd.DataFrame:
    """`names` are the columns that a model was fitted on. An array's columns get them, or else 1, 2, 3 and so on."""
    table = in_pandas(rows)
    if np.ndim(table) != 2:
        raise UserError("The rows must be a data frame or a two-dimensional array. For one row, pass [row].")
    frame = pd.DataFrame(table).infer_objects()
    if names and (indexed := [name for name in frame.index.names if name in names and name not in frame.columns]):
        frame = frame.reset_index(indexed)
    given = pd.Index([str(name) for name in frame.columns])
    if given.has_duplicates:
        raise UserError(f"The rows have two columns named {given[given.duplicated()][0]!r}. Rename one.")
    width, places = len(given), list(range(len(given)))
    has_no_names = list(frame.columns) == places
    if names is None:
        return frame.set_axis(numbered(width) if has_no_names else given, axis=1)
    if isinstance(table, pd.DataFrame) and set(names) == set(given):
        return frame.set_axis(given, axis=1)
    if names == numbered(width) and set(frame.columns) == set(places):  # pandas counts columns from 0
        return frame.rename(columns=lambda place: str(place + 1))
    may_go_by_place = table is not rows or pd.api.types.is_integer_dtype(frame.columns)
    if not has_no_names and not (may_go_by_place and names == numbered(len(names))):
        return frame.set_axis(given, axis=1)
    if len(names) != width:
        raise UserError(f"The rows have {width} columns, and the model was fitted on {len(names)}. Pass the same ones.")
    return frame.set_axis(names, axis=1)

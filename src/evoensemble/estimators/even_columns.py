"""An EVEN estimator's own view of the columns of `X`: for copies of rows, drift warnings and prediction intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.data.drift import ColumnProfile, DriftMonitor
from evoensemble.data.frames import numbered
from evoensemble.data.parsing.kinds import MOST_CATEGORIES
from evoensemble.data.schema import Schema
from evoensemble.estimators.encoding import is_numeric, parsed_by


class ColumnSummary:
    """What the training rows' columns were like. It keeps no cell: a category is known by its hash.

    Members may understand cells that the table reader would refuse. So text is parsed only if some member needs that,
    and is otherwise taken as categories, which any cell can be.

    Parameters
    ----------
    rows : array or data frame of shape (rows, columns)
    schema : Schema, optional
        By which the columns are encoded for some member.
    """

    def __init__(self, rows: Any, schema: Schema | None) -> None:
        self._schema = schema
        values = unparsed_values(parsed_by(schema, rows) if schema else rows)
        self._profiles: dict[str, ColumnProfile] = {}
        self._hashes: dict[str, np.ndarray] = {}
        for name, cells in values.items():
            if cells.dtype.kind == "f":
                self._profiles[name] = ColumnProfile.of_numbers(cells.dropna().to_numpy(), len(cells))
            else:
                common = cells.value_counts().index[:MOST_CATEGORIES]
                self._profiles[name] = ColumnProfile.of_categories(cells, common)
                self._hashes[name] = _hashed(common)

    @property
    def levels(self) -> list[int]:
        """For each column of `codes`, a category's number of codes, and 0 for a number."""
        return [len(self._hashes.get(name, ())) for name in self._profiles]

    def values(self, rows: Any) -> pd.DataFrame:
        """Columns of floats, and of text for categories."""
        is_number = [name not in self._hashes for name in self._profiles]
        values = unparsed_values(parsed_by(self._schema, rows) if self._schema else rows, is_number)
        return values.set_axis(list(self._profiles), axis=1)

    def codes(self, values: pd.DataFrame) -> np.ndarray:
        """(rows, columns) numbers as they are, and categories' codes, with -1 for a rare, new or missing one."""
        codes = np.empty(values.shape)
        for position, (name, cells) in enumerate(values.items()):
            is_category = name in self._hashes
            codes[:, position] = pd.Index(self._hashes[name]).get_indexer(_hashed(cells)) if is_category else cells
        return codes

    def warn_of_drift(self, values: pd.DataFrame) -> None:
        """Once for each column in which these rows are unlike the training rows."""
        monitor = DriftMonitor(self._profiles)
        for name, cells in values.items():
            known = None
            if name in self._hashes:
                distinct = cells.dropna().unique()
                known = list(distinct[np.isin(_hashed(distinct), self._hashes[name])])
            monitor.add(name, cells, known)
        monitor.warn()


def unparsed_values(rows: Any, is_number: Sequence[bool] | None = None) -> pd.DataFrame:
    """Columns of floats for numbers, dates and durations, and of text for all else. No cell is refused.

    Which columns are numbers goes by their types, unless `is_number` says.
    """
    frame = pd.DataFrame(rows).reset_index(drop=True)
    names = map(str, frame.columns) if isinstance(rows, pd.DataFrame) else numbered(frame.shape[1])
    columns = [cells for _, cells in frame.items()]
    if is_number is None:
        is_number = [is_numeric(cells) or cells.dtype.kind in "mM" for cells in columns]
    readers = [_numbers if as_number else _texts for as_number in is_number]
    return pd.DataFrame({name: read(cells) for name, read, cells in zip(names, readers, columns, strict=True)})


def without_identifiers(values: pd.DataFrame) -> pd.DataFrame:
    """Less the columns of text or whole numbers that differ in every row, which would hide the copies of a row."""
    identifiers = [name for name, cells in values.items() if _is_identifier(cells)]
    return values if len(identifiers) == values.shape[1] else values.drop(columns=identifiers)


def _is_identifier(cells: pd.Series) -> bool:
    has_fractions = cells.dtype.kind == "f" and (cells % 1).any()
    return cells.is_unique and not has_fractions


def _numbers(cells: pd.Series) -> pd.Series:
    """A cell that is no finite number counts as missing here. What it means to a member is the member's to say."""
    if cells.dtype.kind == "M":
        cells = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype(object).map(str, na_action="ignore").astype(object)


def _hashed(texts: Any) -> np.ndarray:
    return pd.util.hash_array(np.asarray(texts, object))

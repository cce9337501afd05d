"""The checks that an EVEN estimator makes on the columns of `X`. Its members still get those columns as they are.

A summary of the columns serves for drift warnings, prediction intervals and finding duplicate rows. The other checks
are those that the evolved estimators make too.
"""

import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.data.drift import ColumnProfile, DriftMonitor, tells_the_time
from evoensemble.data.frames import numbered
from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.kinds import MOST_CATEGORIES
from evoensemble.data.parsing.values import Categories
from evoensemble.data.schema import Schema
from evoensemble.data.screening.outlying_targets import find_outlying_targets
from evoensemble.data.screening.restated import bears_name, can_predict, find_restatements
from evoensemble.data.screening.structure import infer_structure
from evoensemble.data.screening.summary_rows import find_summary_rows
from evoensemble.data.sources import Kind, Reading
from evoensemble.estimators.even.transformers import is_numeric, parsed_by
from evoensemble.estimators.inputs import INDEX, worded_for_python
from evoensemble.utils.errors import listed


class ColumnSummary:
    """What the training rows' columns were like. It keeps no cell: a category is known by its hash.

    Members may understand cells that the table reader would refuse. So text is parsed only if some member needs that,
    and is otherwise taken as categories, which any cell can be.

    Parameters
    ----------
    rows : array or data frame of shape (rows, columns)
    schema : Schema, optional
        The one by which some member's columns are encoded, if any are.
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
        """(rows, columns) floats, and text for the columns that were categories in training."""
        is_number = [name not in self._hashes for name in self._profiles]
        values = unparsed_values(parsed_by(self._schema, rows) if self._schema else rows, is_number)
        return values.set_axis(list(self._profiles), axis=1)

    def codes(self, values: pd.DataFrame) -> np.ndarray:
        """(rows, columns) numbers as they are, and categories' codes, with -1 for a rare, new or missing one."""
        codes = np.empty(values.shape)
        for position, (name, cells) in enumerate(values.items()):
            if name in self._hashes:
                codes[:, position] = pd.Index(self._hashes[name]).get_indexer(_hashed(cells))
            else:
                codes[:, position] = cells
        return codes

    def mark_time_columns(self, rows: Any, values: pd.DataFrame, times: np.ndarray | None) -> None:
        """Let dates, and columns that follow the training rows' `times`, move on without a warning of drift."""
        if self._schema:  # which may leave out some columns of `rows`
            dates = [column.name for column in self._schema.used if column.kind == "date"]
        else:
            dates = [name for name, dtype in zip(values, pd.DataFrame(rows).dtypes, strict=True) if dtype.kind == "M"]
        for name in values:
            if name in dates or tells_the_time(values[name], times):
                self._profiles[name] = self._profiles[name].as_time()

    def warn_of_drift(self, values: pd.DataFrame) -> None:
        """Warn once for each column in which these rows are unlike the training rows."""
        monitor = DriftMonitor(self._profiles)
        for name, cells in values.items():
            if name in self._hashes:
                distinct = cells.dropna().unique()
                known = set(distinct[np.isin(_hashed(distinct), self._hashes[name])])
                monitor.add_categories(name, Categories.of(cells), known)
            else:
                monitor.add_numbers(name, cells.to_numpy())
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
    values = {}
    for name, cells, as_number in zip(names, columns, is_number, strict=True):
        values[name] = _numbers(cells) if as_number else _texts(cells)
    return pd.DataFrame(values)


def without_identifiers(values: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns of text or whole numbers that differ in every row, since they would hide duplicate rows."""
    identifiers = [name for name, cells in values.items() if _is_identifier(cells)]
    return values if len(identifiers) == values.shape[1] else values.drop(columns=identifiers)


def _is_identifier(cells: pd.Series) -> bool:
    has_fractions = cells.dtype.kind == "f" and (cells % 1).any()
    return cells.is_unique and not has_fractions


def _numbers(cells: pd.Series) -> pd.Series:
    """A cell that is no finite number counts as missing here. What it means to a member is the member's to say."""
    if cells.dtype.kind == "M":  # a date becomes the duration since 1970, and that a number of days
        cells = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype(object).map(str, na_action="ignore").astype(object)


def _hashed(texts: Any) -> np.ndarray:
    return pd.util.hash_array(np.asarray(texts, object))


def misleading_rows(rows: Any, y: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(rows,) booleans for totals and for extreme outliers of a numeric target. A warning gives their `positions`."""
    values = unparsed_values(rows)
    is_misleading = find_summary_rows(values, y)
    _warn_of_rows(positions[is_misleading], "it is a total or an average of other rows")
    others = np.flatnonzero(~is_misleading)
    wild = others[find_outlying_targets(values.iloc[others], y[others])]
    _warn_of_rows(positions[wild], "the target is far beyond all others. If it is a true value, give its logarithm")
    is_misleading[wild] = True
    return is_misleading


def restating_columns(rows: Any, labels: np.ndarray, target: str) -> list[int]:
    """The positions of the columns that restate the target. `labels` (rows,) are integer classes, or floats."""
    values = unparsed_values(rows)
    names = find_restatements(values, labels, target)
    others = values.drop(columns=names)
    if not names or others.empty:
        return []
    # Where nothing else predicts the target, it may simply follow from this column, as a tariff's price does.
    is_named_after_target = any(bears_name(name, target) for name in names)
    if not is_named_after_target and not can_predict(others, labels):
        return []
    return values.columns.get_indexer(pd.Index(names)).tolist()


def inferred_structure(
    rows: Any, labels: np.ndarray, roles: Collection[str]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The groups and the times that the rows show, each of shape (rows,) or None. `roles` are those to look for."""
    values = unparsed_values(rows)
    dtypes = pd.DataFrame(rows).dtypes
    columns = [Column(name, _kind(values[name], dtype)) for name, dtype in zip(values, dtypes, strict=True)]
    texts = values[[column.name for column in columns if column.kind == "category"]]  # which may spell dates
    if isinstance(getattr(rows, "index", None), pd.DatetimeIndex):
        texts = texts.assign(**{INDEX: rows.index})
    found = infer_structure(
        Schema(tuple(columns)),
        values,
        texts,
        labels,
        reading=Reading(),
        roles=roles,
        may_read=np.ones(len(labels), bool),
    )
    for note in found.notes:
        warnings.warn(worded_for_python(note), stacklevel=4)
    return found.groups, found.times


def _kind(values: pd.Series, given_dtype: Any) -> Kind:
    if given_dtype.kind == "M":
        return "date"
    return "number" if values.dtype.kind == "f" else "category"


def _warn_of_rows(positions: np.ndarray, reason: str) -> None:
    if len(positions):
        warnings.warn(f"X, position {listed(list(map(str, positions)))} is left out: {reason}.", stacklevel=5)

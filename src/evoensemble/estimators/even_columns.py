"""An EVEN estimator's own view of the columns of `X`: for copies of rows, drift warnings and prediction intervals."""

from typing import Any

import numpy as np
import pandas as pd

from evoensemble.data.drift import Familiar, Tally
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
        frame = self._frame(rows)
        self._names = list(frame.columns)
        self._is_number = [is_numeric(cells) or cells.dtype.kind in "mM" for _, cells in frame.items()]
        self._familiar: dict[str, Familiar] = {}
        self._hashes: dict[str, np.ndarray] = {}
        for name, cells in self._typed(frame).items():
            if cells.dtype.kind == "f":
                self._familiar[name] = Familiar.of_numbers(cells.dropna().to_numpy(), len(cells))
            else:
                common = cells.value_counts().index[:MOST_CATEGORIES]
                self._familiar[name] = Familiar.of_categories(cells, common)
                self._hashes[name] = _hashed(common)

    @property
    def levels(self) -> list[int]:
        """For each column of `codes`, a category's number of codes, and 0 for a number."""
        return [len(self._hashes.get(name, ())) for name in self._familiar]

    def values(self, rows: Any) -> pd.DataFrame:
        """Columns of floats, and of text for categories."""
        return self._typed(self._frame(rows))

    def codes(self, values: pd.DataFrame) -> np.ndarray:
        """(rows, columns) numbers as they are, and categories' codes, with -1 for a rare, new or missing one."""
        codes = np.empty(values.shape)
        for position, (name, cells) in enumerate(values.items()):
            is_category = name in self._hashes
            codes[:, position] = pd.Index(self._hashes[name]).get_indexer(_hashed(cells)) if is_category else cells
        return codes

    def warn_of_drift(self, values: pd.DataFrame) -> None:
        """Once for each column in which these rows are unlike the training rows."""
        tally = Tally(self._familiar)
        for name, cells in values.items():
            known = None
            if name in self._hashes:
                distinct = cells.dropna().unique()
                known = list(distinct[np.isin(_hashed(distinct), self._hashes[name])])
            tally.add(name, cells, known)
        tally.warn()

    def _frame(self, rows: Any) -> pd.DataFrame:
        if self._schema:
            return parsed_by(self._schema, rows)
        frame = pd.DataFrame(rows)
        return frame if isinstance(rows, pd.DataFrame) else frame.set_axis(numbered(frame.shape[1]), axis=1)

    def _typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, is_number, (_, cells) in zip(self._names, self._is_number, frame.items(), strict=True):
            cells = cells.reset_index(drop=True)
            columns[str(name)] = _numbers(cells) if is_number else _texts(cells)
        return pd.DataFrame(columns)


def without_identifiers(values: pd.DataFrame) -> pd.DataFrame:
    """Less the columns of text or whole numbers that differ in every row, which would hide the copies of a row."""
    identifiers = [name for name, cells in values.items() if _is_identifier(cells)]
    return values if len(identifiers) == values.shape[1] else values.drop(columns=identifiers)


def _is_identifier(cells: pd.Series) -> bool:
    has_fractions = cells.dtype.kind == "f" and (cells % 1).any()
    return cells.is_unique and not has_fractions


def _numbers(cells: pd.Series) -> pd.Series:
    """A cell that is no finite number counts as missing here. What it means to a member is the member's to say."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers) & cells.notna())


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype(object).map(str, na_action="ignore").astype(object)


def _hashed(texts: Any) -> np.ndarray:
    return pd.util.hash_array(np.asarray(texts, object))

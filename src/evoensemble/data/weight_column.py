"""A table's column of weights. Rows of weight 0 go before anything else is read, so they leave no trace."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Column
from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.parsing.target_column import TargetColumn, decimal_mark
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.utils.errors import UserError

Tables = list[tuple[str, pd.DataFrame]]
"""The table and then any test file, each with its path."""


def count_rows(tables: Tables) -> int:
    """In all of the tables."""
    return sum(len(table) for _, table in tables)


class WeightedRows(NamedTuple):
    """The rows that count, and their weights."""

    tables: Tables
    row_ids: np.ndarray
    """(rows,) the positions that they had among all rows."""
    weights: pd.Series | None = None
    """(rows,) indexed by file and line, with NaN for an empty cell."""

    def without(self, is_dropped: np.ndarray) -> "WeightedRows":
        """Without some rows. `is_dropped` has a boolean for each row of each table in turn."""
        is_kept = ~is_dropped
        table_ends = np.cumsum([len(table) for _, table in self.tables])
        masks = np.split(is_kept, table_ends[:-1])
        return WeightedRows(
            tables=[(path, table[mask]) for (path, table), mask in zip(self.tables, masks, strict=True)],
            row_ids=self.row_ids[is_kept],
            weights=None if self.weights is None else self.weights[is_kept],
        )

    def weights_of(self, labelled: np.ndarray) -> np.ndarray | None:
        """The weights of the rows at these positions. Only a row that has a label needs one."""
        if self.weights is None:
            return None
        weights = self.weights.iloc[labelled]
        _refuse_any(weights[weights.isna()], "is missing. Fill it in, with 0 to leave the row out")
        return weights.to_numpy(np.float64)


def read_weights(tables: Tables, wanted: str | int | None, reading: Reading, delimiter: str | None) -> WeightedRows:
    """Read the weights, and leave out the rows of weight 0.

    Parameters
    ----------
    tables : Tables
    wanted : str, int or None
        The name of the column of weights. With None, all rows count the same.
    reading : Reading
    delimiter : str or None
        The name of the table's delimiter, which can settle a doubtful decimal mark.
    """
    if wanted is None:
        return WeightedRows(tables, row_ids=np.arange(count_rows(tables)))
    files = [Numerals(table[find_column(wanted, table.columns, path)], reading, path) for path, table in tables]
    source, frame = tables[0]
    neighbours = (Numerals(cells, reading, source) for _, cells in frame.items())
    mark = decimal_mark(TargetColumn(files, neighbours=neighbours, delimiter=delimiter))

    table_cells, *test_cells = files
    table_weights, column = table_cells.numbers(Column(table_cells.name, "number", spelling=mark))
    weights_by_file = [table_weights] + [cells.numbers(column)[0] for cells in test_cells]
    weights = pd.concat(weights_by_file, keys=[path for path, _ in tables]).rename(column.name)
    _refuse_any(weights[weights < 0], "is negative. Give 0 or more")
    for (path, _), file_weights in zip(tables, weights_by_file, strict=True):
        if not (file_weights > 0).any():
            raise UserError(f"{path}: every weight in {column.name!r} is zero or missing. Check the column.")
    all_rows = WeightedRows(tables, row_ids=np.arange(len(weights)), weights=weights)
    return all_rows.without(weights.to_numpy() == 0)


def _refuse_any(weights: pd.Series, fault: str) -> None:
    if len(weights):
        path, line = weights.index[0]
        raise UserError(f"{path}, line {line}, column {weights.name!r}: the weight {fault}.")

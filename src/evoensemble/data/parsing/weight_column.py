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


class Weighed(NamedTuple):
    tables: Tables
    numbers: np.ndarray
    """The positions that their rows had among all rows."""
    weights: pd.Series | None = None
    """By file and line, with NaN for an empty cell."""

    def without(self, is_dropped: np.ndarray) -> "Weighed":
        """`is_dropped` has a boolean for each row of each table in turn."""
        parts = np.split(~is_dropped, np.cumsum([len(table) for _, table in self.tables])[:-1])
        tables = [(path, table[is_kept]) for (path, table), is_kept in zip(self.tables, parts, strict=True)]
        return Weighed(tables, self.numbers[~is_dropped], None if self.weights is None else self.weights[~is_dropped])

    def weights_of(self, labelled: np.ndarray) -> np.ndarray | None:
        """Only a row that has a label needs one."""
        if self.weights is None:
            return None
        weights = self.weights.iloc[labelled]
        _refuse(weights[weights.isna()], "is missing. Fill it in, with 0 to leave the row out")
        return weights.to_numpy(np.float64)


def weighed(tables: Tables, wanted: str | int | None, reading: Reading, delimiter: str | None) -> Weighed:
    if wanted is None:
        return Weighed(tables, np.arange(sum(len(table) for _, table in tables)))
    files = [Numerals(table[find_column(wanted, table.columns, path)], reading, path) for path, table in tables]
    source, frame = tables[0]
    neighbours = (Numerals(cells, reading, source) for _, cells in frame.items())
    mark = decimal_mark(TargetColumn(files, neighbours=neighbours, delimiter=delimiter))
    first, learnt = files[0].numbers(Column(files[0].name, "number", mark))
    parts = [first, *(cells.numbers(learnt)[0] for cells in files[1:])]
    weights = pd.concat(parts, keys=[path for path, _ in tables]).rename(learnt.name)
    _refuse(weights[weights < 0], "is negative. Give 0 or more")
    for (path, _), part in zip(tables, parts, strict=True):
        if not (part > 0).any():
            raise UserError(f"{path}: every weight in {learnt.name!r} is zero or missing. Check the column.")
    kept = [(path, table[part.to_numpy() != 0]) for (path, table), part in zip(tables, parts, strict=True)]
    return Weighed(kept, np.flatnonzero(weights != 0), weights[weights != 0])


def _refuse(weights: pd.Series, fault: str) -> None:
    if len(weights):
        path, line = weights.index[0]
        raise UserError(f"{path}, line {line}, column {weights.name!r}: the weight {fault}.")

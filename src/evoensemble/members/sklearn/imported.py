"""Predictions from models that were trained elsewhere."""

from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.cells import Cells, Column
from evoensemble.data.parsing.labels import respelt
from evoensemble.data.parsing.numerals import Numerals, usual_mark
from evoensemble.data.rows import Rows
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.data.targets import Numbers
from evoensemble.storage.spreadsheet import unquote
from evoensemble.utils.errors import UserError

AS_WRITTEN = Reading(missing=[])
ROUNDING = 0.05


def read_predictions(path: str, wanted: Rows, training: np.ndarray) -> np.ndarray:
    """(rows, outputs) for the `wanted` rows, from a column `row` and either `prediction` or one for each class.

    The file may hold the `training` rows too, which are passed over.
    """
    frame = TableFile(path, AS_WRITTEN, ["row"]).read().rename(columns=unquote)
    row = find_column("row", frame.columns, path)
    numbers = _numbers(frame[row], path)
    if (spelt := frame[row].astype("str").str.contains(r"[1-9][.,]\d{3}$")).any() and (numbers % 1).any():
        raise UserError(f"{path}, line {frame.index[spelt][0]}: the row is no plain number. Remove its separators.")
    faults = {
        "has no prediction for": np.setdiff1d(wanted.numbers, numbers),
        "has more than one prediction for": numbers[numbers.duplicated()].to_numpy(),
        "holds rows that this split does not have:": np.setdiff1d(numbers, np.concatenate([wanted.numbers, training])),
    }
    for fault, rows in faults.items():
        if len(rows):
            listed = ", ".join(f"{number:.10g}" for number in rows[:5]) + (
                f" and {len(rows) - 5} more" if len(rows) > 5 else ""
            )
            raise UserError(
                f"{path} {fault} row {listed}. Rows count from 0: `snakemake splits` lists those of each seed."
            )
    frame = frame.drop(columns=row).iloc[pd.Index(numbers).get_indexer(wanted.numbers)]
    return _outputs(wanted.target, frame, path)


@singledispatch
def _outputs(target: Any, frame: pd.DataFrame, path: str) -> np.ndarray:
    classes = ", ".join(map(repr, target.classes))
    headers = respelt(pd.Series(target.classes, dtype="str"), list(frame.columns))
    if headers.isin(frame.columns).all() and headers.is_unique:
        return _probabilities(frame[headers], path)
    if not any(name.casefold() == "prediction" for name in frame.columns):
        lacking = headers[~headers.isin(frame.columns) | headers.duplicated()].iloc[0]
        raise UserError(f"{path} has no column for the class {lacking!r}. It needs `prediction`, or all of {classes}.")
    labels = (
        Cells(frame[find_column("prediction", frame.columns, path)], AS_WRITTEN, path).labels().fillna("").map(unquote)
    )
    codes = pd.Index(target.classes).get_indexer(respelt(labels, target.classes))
    if (codes < 0).any():
        unknown = labels[codes < 0]
        raise UserError(f"{path}, line {unknown.index[0]}: {unknown.iloc[0]!r} is not a class. Write one of {classes}.")
    return np.eye(len(target.classes))[codes]


@_outputs.register
def _(target: Numbers, frame: pd.DataFrame, path: str) -> np.ndarray:
    cells = Numerals(frame[find_column("prediction", frame.columns, path)], AS_WRITTEN, path)
    if (mark := usual_mark([cells], None)) is None and not cells.evidence():
        raise UserError(f"{path}: a comma in `prediction` may be for decimals or for thousands. Write plain numbers.")
    values = cells.numbers(Column(cells.name, "number", mark))[0]
    if values.isna().any():
        raise UserError(f"{path}, line {values.index[values.isna()][0]}: the prediction is empty. Fill it in.")
    return target.encode(values.to_numpy())[:, None]


def _numbers(cells: pd.Series, path: str) -> pd.Series:
    column = Numerals(cells, AS_WRITTEN, path)
    return column.numbers(Column(column.name, "number", "," if cells.astype("str").str.match(r"\d,").any() else "."))[0]


def _probabilities(frame: pd.DataFrame, path: str) -> np.ndarray:
    chances = np.column_stack([_numbers(frame[name], path) for name in frame.columns])
    totals = chances.sum(axis=1, keepdims=True)
    if (bad := ~((chances >= 0) & (np.abs(totals - 1) <= ROUNDING)).all(axis=1)).any():
        raise UserError(
            f"{path}, line {frame.index[bad][0]}: these are not probabilities of the classes that sum to 1. Mend them."
        )
    return chances / totals

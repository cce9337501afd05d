"""Reading the predictions of models that were trained elsewhere."""

import numpy as np
import pandas as pd

from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.cells import Cells, Column
from evoensemble.data.parsing.labels import respelt
from evoensemble.data.parsing.numerals import Numerals, usual_mark
from evoensemble.data.rows import Rows
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.storage.spreadsheet import unquote
from evoensemble.utils.errors import UserError

AS_WRITTEN = Reading(missing=[])
"""No word stands for a missing value, since a class may be called `NA`."""
SUM_TOLERANCE = 0.05
"""How far from 1 a row's probabilities may sum, as rounded ones do."""
MOST_ROWS_NAMED = 5
ENDS_IN_THOUSANDS = r"[1-9][.,]\d{3}$"
"""Such as 1,004."""


def read_predictions(path: str, wanted: Rows, training: np.ndarray) -> np.ndarray:
    """Read one model's predictions from a file, and match them to rows by id.

    Parameters
    ----------
    path : str
        A table with a column `row`, and either a column `prediction` or a column of probabilities for each class.
    wanted : Rows
        The rows that the file must hold, once each.
    training : ndarray of shape (training rows,)
        The ids of other rows that it may hold, which are ignored.

    Returns
    -------
    ndarray of shape (wanted rows, outputs)
        The probabilities of the classes, or one column of standardised predictions.
    """
    frame = TableFile(path, AS_WRITTEN, ["row"]).read().rename(columns=unquote)
    id_column = find_column("row", frame.columns, path)
    ids = _row_ids(frame[id_column], path)

    known_ids = np.concatenate([wanted.row_ids, training])
    _refuse_rows(path, "has no prediction for", np.setdiff1d(wanted.row_ids, ids))
    _refuse_rows(path, "has more than one prediction for", ids[ids.duplicated()].to_numpy())
    _refuse_rows(path, "holds rows that this split does not have:", np.setdiff1d(ids, known_ids))

    positions = pd.Index(ids).get_indexer(wanted.row_ids)
    frame = frame.drop(columns=id_column).iloc[positions]
    if isinstance(wanted.target, RegressionTarget):
        return _numeric_outputs(frame, wanted.target, path)
    return _class_outputs(frame, wanted.target, path)


def _row_ids(cells: pd.Series, path: str) -> pd.Series:
    ids = _numbers(cells, path)
    has_separator = cells.astype("str").str.contains(ENDS_IN_THOUSANDS)
    if has_separator.any() and (ids % 1).any():  # "1,004" was read as a fraction
        line = cells.index[has_separator][0]
        raise UserError(f"{path}, line {line}: the row is not a plain number. Remove its separators.")
    return ids


def _refuse_rows(path: str, fault: str, ids: np.ndarray) -> None:
    """Raise if there are any `ids`."""
    if not len(ids):
        return
    named = ", ".join(f"{row_id:.10g}" for row_id in ids[:MOST_ROWS_NAMED])
    if len(ids) > MOST_ROWS_NAMED:
        named += f" and {len(ids) - MOST_ROWS_NAMED} more"
    raise UserError(f"{path} {fault} row {named}. Rows count from 0: `snakemake splits` lists those of each seed.")


def _class_outputs(frame: pd.DataFrame, target: ClassificationTarget, path: str) -> np.ndarray:
    """The probabilities, if each class has a column, and otherwise the one-hot labels of `prediction`."""
    all_classes = ", ".join(map(repr, target.classes))
    headers = respelt(pd.Series(target.classes, dtype="str"), list(frame.columns))
    lacking = headers[~headers.isin(frame.columns) | headers.duplicated()]
    if lacking.empty:
        return _probabilities(frame[headers], path)
    if not any(name.casefold() == "prediction" for name in frame.columns):
        raise UserError(
            f"{path} has no column for the class {lacking.iloc[0]!r}. It needs `prediction`, or all of {all_classes}."
        )

    column = frame[find_column("prediction", frame.columns, path)]
    labels = Cells(column, AS_WRITTEN, path).labels().fillna("").map(unquote)
    codes = pd.Index(target.classes).get_indexer(respelt(labels, target.classes))
    unknown = labels[codes < 0]
    if not unknown.empty:
        raise UserError(
            f"{path}, line {unknown.index[0]}: {unknown.iloc[0]!r} is not a class. Write one of {all_classes}."
        )
    return np.eye(len(target.classes))[codes]


def _probabilities(frame: pd.DataFrame, path: str) -> np.ndarray:
    probabilities = np.column_stack([_numbers(frame[name], path) for name in frame.columns])
    totals = probabilities.sum(axis=1, keepdims=True)
    is_valid = ((probabilities >= 0) & (np.abs(totals - 1) <= SUM_TOLERANCE)).all(axis=1)
    if not is_valid.all():
        line = frame.index[~is_valid][0]
        raise UserError(f"{path}, line {line}: these are not class probabilities that sum to 1. Correct them.")
    return probabilities / totals


def _numeric_outputs(frame: pd.DataFrame, target: RegressionTarget, path: str) -> np.ndarray:
    cells = Numerals(frame[find_column("prediction", frame.columns, path)], AS_WRITTEN, path)
    decimal_mark = usual_mark([cells], None)
    if decimal_mark is None and not cells.evidence():
        raise UserError(f"{path}: a comma in `prediction` may be for decimals or for thousands. Write plain numbers.")
    values = cells.numbers(Column(cells.name, "number", decimal_mark))[0]
    if values.isna().any():
        line = values.index[values.isna()][0]
        raise UserError(f"{path}, line {line}: the prediction is empty. Fill it in.")
    return target.encode(values.to_numpy())[:, None]


def _numbers(cells: pd.Series, path: str) -> pd.Series:
    """A column of ids or of probabilities, in which a comma after the first digit is taken as the decimal mark."""
    decimal_mark = "," if cells.astype("str").str.match(r"\d,").any() else "."
    numerals = Numerals(cells, AS_WRITTEN, path)
    return numerals.numbers(Column(numerals.name, "number", decimal_mark))[0]

"""The checks of a table that the evolved estimators make, as far as they suit members that get `X` as it is."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from evoensemble.data.parsing.cells import Column
from evoensemble.data.schema import Schema
from evoensemble.data.screening.restated import bears_name, can_predict, find_restatements
from evoensemble.data.screening.structure import infer_structure
from evoensemble.data.screening.summary_rows import find_summary_rows
from evoensemble.data.screening.wild_targets import find_wild_targets
from evoensemble.data.sources import Kind, Reading
from evoensemble.estimators.even_columns import unparsed_values
from evoensemble.utils.errors import listed


def misleading_rows(rows: Any, y: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(rows,) booleans for the totals and the wild values of a numeric target. A warning gives their `positions`."""
    values = unparsed_values(rows)
    is_misleading = find_summary_rows(values, y)
    _warn_of_rows(positions[is_misleading], "a total or an average of other rows is no case to learn from")
    others = np.flatnonzero(~is_misleading)
    wild = others[find_wild_targets(values.iloc[others], y[others])]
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
    if not any(bears_name(name, target) for name in names) and not can_predict(others, labels):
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
        texts = texts.assign(**{"the index": rows.index})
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
        note = note.replace("set `group` to none", 'pass groups="none" to `fit`')
        warnings.warn(note.replace("set `time` to none", 'pass times="none" to `fit`'), stacklevel=4)
    return found.groups, found.times


def _kind(values: pd.Series, given_dtype: Any) -> Kind:
    if given_dtype.kind == "M":
        return "date"
    return "number" if values.dtype.kind == "f" else "category"


def _warn_of_rows(positions: np.ndarray, reason: str) -> None:
    if len(positions):
        warnings.warn(f"X, position {listed(list(map(str, positions)))} is left out: {reason}.", stacklevel=5)

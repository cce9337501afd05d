"""The arguments of an evolved estimator's `fit`, as the `Dataset` that a file with the same rows would give."""

import warnings
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd

from evoensemble.data.dataset import Dataset, summary_note
from evoensemble.data.frames import as_frame, in_pandas
from evoensemble.data.leaving_out import screen
from evoensemble.data.schema import Schema, find_column
from evoensemble.data.screening.summary_rows import find_summary_rows
from evoensemble.data.sources import Kind, Reading
from evoensemble.estimators.inputs import (
    INDEX,
    KeptRows,
    checked_groups,
    checked_times,
    roles_to_infer,
    worded_for_python,
)
from evoensemble.utils.errors import UserError

CALLER_OF_FIT = 4
"""The `stacklevel` at which a warning points to the user's own line."""


def dataset_of(
    given: KeptRows,
    labels: np.ndarray,
    classes: tuple[str, ...],
    *,
    target: str,
    groups: Any = None,
    times: Any = None,
    types: Mapping[str | int, Kind] | None = None,
    keep_numbers: bool = False,
) -> Dataset:
    """Parse and screen the rows, and warn of all that was left out or inferred.

    Parameters
    ----------
    given : KeptRows
    labels : ndarray of shape (rows,)
        Positions in `classes` or, if there are none, floats.
    classes : tuple of str
    target : str
        The target's name.
    groups, times : array of shape (rows,), "none" or None
        As `fit` got them. If neither is an array, those that are None are inferred.
    types : mapping, optional
        Kinds of columns, by name. An array's columns are named 1, 2, 3 and so on.
    keep_numbers : bool
        Whether every numeric column must stay, as for networks from elsewhere.
    """
    frame = as_frame(given.rows)
    numeric = _numeric_types(frame)
    kinds = _checked_types(types, frame)
    if keep_numbers:
        kinds = numeric | kinds

    # A total or an average of other rows is no case of its own.
    is_summary = np.zeros(len(frame), bool) if classes else find_summary_rows(frame, labels)
    kept = given.kept.copy()
    kept[kept] = ~is_summary
    notes = [summary_note("X", "position", np.flatnonzero(given.kept)[is_summary])] if is_summary.any() else []
    frame = frame[~is_summary]

    # An array's columns go by position, so none of them is dropped for being constant or for counting the rows.
    is_array = not isinstance(in_pandas(given.rows), pd.DataFrame)
    reading = Reading(types=(numeric | kinds) if is_array else kinds)
    schema, values = Schema.infer(frame, reading, "X")
    if not schema.used:
        raise UserError("X has no column to train on. Pass numbers, categories or dates that vary.")
    dataset = Dataset(
        schema=schema,
        values=values,
        labels=labels[~is_summary],
        classes=classes,
        row_ids=np.arange(len(values)),
        target=target,
        groups=checked_groups(groups, kept),
        times=checked_times(times, kept),
        task="classification" if classes else "regression",
        weights=None if given.weights is None else given.weights[~is_summary],
        notes=(*notes, *schema.notes),
        typed_columns=frozenset(map(str, kinds)),
    )

    # A column that is no feature, such as an identifier, may still show groups or an order in time.
    cells = frame[schema.left_out]
    if isinstance(frame.index, pd.DatetimeIndex):
        cells = cells.assign(**{INDEX: frame.index})
    dataset = dataset.with_inferred_structure(cells, Reading(types=kinds), roles_to_infer(groups, times))

    left_out = [f"{column.name} ({column.reason})" for column in dataset.schema.columns if column.reason]
    if left_out:
        warnings.warn(f"These columns are left out: {', '.join(left_out)}.", stacklevel=CALLER_OF_FIT)
    dataset = screen(dataset)
    for note in dataset.notes:
        warnings.warn(worded_for_python(note), stacklevel=CALLER_OF_FIT)
    return dataset


def _numeric_types(frame: pd.DataFrame) -> dict[str | int, Kind]:
    return {str(name): "number" for name, dtype in frame.dtypes.items() if dtype.kind in "iuf"}


def _checked_types(types: Any, frame: pd.DataFrame) -> dict[str | int, Kind]:
    if types is None:
        return {}
    if not isinstance(types, Mapping) or any(kind not in get_args(Kind) for kind in types.values()):
        raise UserError(f"types: {types!r} is not valid. It should map columns to {', '.join(get_args(Kind))}.")
    return {find_column(name, frame.columns, "X"): kind for name, kind in types.items()}

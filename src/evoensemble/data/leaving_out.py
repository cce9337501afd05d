"""Leaving out the rows and columns that would mislead a fit, by what the labels of its own rows show."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evoensemble.data.dataset import Dataset
from evoensemble.data.parsing.cells import Column
from evoensemble.data.screening.outlying_targets import find_outlying_targets
from evoensemble.data.screening.restated import bears_name, can_predict, find_restatements
from evoensemble.utils.errors import listed


def screen(dataset: Dataset) -> Dataset:
    """Leave out outlying targets and the columns that restate the target, and add a note on each.

    This reads labels to change the model, so `dataset` must hold no test row. A caller that shows the notes itself
    may screen first, and `prepare` then does not repeat it.
    """
    if dataset.is_screened or dataset.follows_protocol:
        return dataset
    return replace(_without_restatements(without_outlying_targets(dataset)), is_screened=True)


def without_outlying_targets(dataset: Dataset, beside: Dataset | None = None) -> Dataset:
    """Less the rows with such a target. Test rows are judged `beside` the training rows."""
    if dataset.classes or dataset.follows_protocol:
        return dataset
    parts = [dataset] if beside is None else [dataset, beside]
    values = pd.concat([part.values for part in parts])
    is_outlying = find_outlying_targets(values, np.concatenate([part.labels for part in parts]))[: len(dataset)]
    if not is_outlying.any():
        return dataset
    inliers = dataset.take(np.flatnonzero(~is_outlying))
    rows = "1 row is" if is_outlying.sum() == 1 else f"{is_outlying.sum()} rows are"
    outliers = listed([f"{value:.8g}" for value in np.unique(dataset.labels[is_outlying])])
    where = " of the test rows" if beside else ""
    note = (
        f"{rows} left out{where} for a target far beyond all others: {outliers}. If "
        "that is a true value, give the target's logarithm."
    )
    return replace(inliers, notes=(*dataset.notes, note))


def _without_restatements(dataset: Dataset) -> Dataset:
    untyped = [name for name in dataset.values if name not in dataset.typed_columns]
    names = find_restatements(dataset.values[untyped], dataset.labels, dataset.target)
    others = dataset.values.drop(columns=names)
    if not names or others.empty:
        return dataset
    # Where nothing else predicts the target, it may simply follow from this column, as a tariff's price does.
    if not any(bears_name(name, dataset.target) for name in names) and not can_predict(others, dataset.labels):
        note = (
            f"The target follows exactly from {listed([repr(name) for name in names])}, and from no other column. If "
            "that is only known once the target is, set it to ignore in `types`."
        )
        return replace(dataset, notes=(*dataset.notes, note))
    schema = dataset.schema
    for name in names:
        schema = schema.with_column(Column(name, "ignore", reason="it restates the target"))
    notes = [
        f"Column {name!r} is left out (it restates the target). If new rows will have it before their target is "
        "known, give its kind in `types` to keep it."
        for name in names
    ]
    return replace(dataset, schema=schema, values=others, notes=(*dataset.notes, *notes))

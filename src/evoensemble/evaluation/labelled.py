"""Rows with their true labels, read as a finished model reads them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, column_or_1d

from evoensemble.data.parsing.numerals import Numerals
from evoensemble.data.parsing.target_column import READERS, TargetColumn
from evoensemble.data.sources import Reading
from evoensemble.data.weights import part_of
from evoensemble.evaluation.protocols import Classifier, Predictor
from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class LabelledRows:
    """Rows to score or explain a model on.

    Parameters
    ----------
    values : DataFrame of shape (rows, columns)
        The model's columns, parsed.
    labels : ndarray of shape (rows,)
        As the model's `encoding` has them.
    weights, groups : ndarray of shape (rows,), optional
    """

    values: pd.DataFrame
    labels: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> "LabelledRows":
        """The rows at these positions."""
        return LabelledRows(
            values=self.values.iloc[positions],
            labels=self.labels[positions],
            weights=part_of(self.weights, positions),
            groups=part_of(self.groups, positions),
        )

    def sample(self, count: int, rng: np.random.Generator) -> "LabelledRows":
        """Up to `count` of the rows, in a random order."""
        return self.take(rng.permutation(len(self))[:count])


def from_python(model: Predictor, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> LabelledRows:
    """From the arguments of a model's `evaluate` or `explain`. Rows of weight 0 are left out."""
    cells = model.preprocessing.schema.named(X)
    check_consistent_length(cells, y, sample_weight, groups)
    weights = None
    kept = np.arange(len(cells))
    if sample_weight is not None:
        weights = column_or_1d(sample_weight, dtype=np.float64)
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise UserError("sample_weight holds NaN, an infinity or a negative number. Give finite numbers, from 0.")
        kept = np.flatnonzero(weights)
        weights = weights[kept]
    return from_cells(
        model,
        cells.iloc[kept],
        pd.Series(column_or_1d(y), name=model.target).iloc[kept],
        weights_of=partial(part_of, weights),
        groups=None if groups is None else np.asarray(groups)[kept],
        reading=Reading(),
        source="X",
    )


def from_cells(
    model: Predictor,
    cells: pd.DataFrame,
    target: pd.Series,
    *,
    weights_of: Callable[[np.ndarray], np.ndarray | None],
    groups: Any,
    reading: Reading,
    source: str,
    delimiter: str | None = None,
) -> LabelledRows:
    """Parse a table for a model, and leave out the rows that have no label.

    Parameters
    ----------
    model : Predictor
    cells : DataFrame of shape (rows, columns)
    target : Series of shape (rows,)
        The true labels, not yet parsed.
    weights_of : callable
        From the positions of the labelled rows to their weights, or None.
    groups : array-like of shape (rows,), or None
    reading : Reading
    source : str
        What messages call the table.
    delimiter : str, optional
        The file's, which hints at its decimal mark.
    """
    schema = model.preprocessing.schema
    values = schema.parse(cells, reading, source)
    if reading.missing is None:
        reading = replace(reading, missing=schema.missing)

    if isinstance(model, Classifier):
        positions = model.positions(target, reading, source)
        kept = np.flatnonzero(positions >= 0)
        labels = positions[kept]
    else:
        numeric = [column.name for column in schema.used if column.kind == "number" and column.name in cells]
        neighbours = (Numerals(cells[name], reading, source) for name in numeric)
        column = TargetColumn([Numerals(target, reading, source)], neighbours=neighbours, delimiter=delimiter)
        parsed = READERS["regression"](column)
        kept = parsed.kept
        labels = model.encoding.encode(parsed.labels)

    if len(kept) < 2:
        raise UserError(f"{source} has fewer than two rows with a value of {target.name!r}. Bring labelled rows.")
    if len(kept) < len(cells):
        warnings.warn(f"{len(cells) - len(kept)} of {len(cells)} rows have no label and are left out.", stacklevel=2)
    if groups is not None:
        groups, _ = pd.factorize(np.asarray(groups)[kept], use_na_sentinel=False)
    return LabelledRows(values.iloc[kept], labels, weights=weights_of(kept), groups=groups)

"""Rows with their true labels, read as a finished model reads them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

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
    values: pd.DataFrame
    """The model's columns, parsed."""
    labels: np.ndarray
    """As the model's `encoding` has them."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> Self:
        arrays: dict = {name: part[positions] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, values=self.values.iloc[positions], **arrays)

    def sample(self, count: int, rng: np.random.Generator) -> Self:
        return self.take(rng.permutation(len(self))[:count])


def from_python(model: Predictor, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> LabelledRows:
    cells = model.preprocessing.schema.named(X)
    check_consistent_length(cells, y, sample_weight, groups)
    weights = None if sample_weight is None else column_or_1d(sample_weight, dtype=np.float64)
    if weights is not None and not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError("sample_weight holds NaN, an infinity or a negative number. Give finite numbers, from 0.")
    kept = np.arange(len(cells)) if weights is None else np.flatnonzero(weights)
    labels = pd.Series(column_or_1d(y), name=model.target)
    groups = None if groups is None else np.asarray(groups)[kept]
    weights_of = partial(part_of, part_of(weights, kept))
    return from_cells(model, cells.iloc[kept], labels.iloc[kept], weights_of, groups, Reading(), "X")


def from_cells(
    model: Predictor,
    cells: pd.DataFrame,
    target: pd.Series,
    weights_of: Callable[[np.ndarray], np.ndarray | None],
    groups: Any,
    reading: Reading,
    source: str,
    delimiter: str | None = None,
) -> LabelledRows:
    """Without the rows that have no label. `weights_of` is given the positions of the others."""
    schema = model.preprocessing.schema
    values = schema.parse(cells, reading, source)
    reading = replace(reading, missing=schema.missing if reading.missing is None else reading.missing)
    if isinstance(model, Classifier):
        positions = model.positions(target, reading, source)
        kept = np.flatnonzero(positions >= 0)
        labels = positions[kept]
    else:
        numeric = (column.name for column in schema.used if column.kind == "number" and column.name in cells)
        neighbours = (Numerals(cells[name], reading, source) for name in numeric)
        found = READERS["regression"](TargetColumn([Numerals(target, reading, source)], False, neighbours, delimiter))
        kept = found.kept
        labels = model.encoding.encode(found.labels)
    if len(kept) < 2:
        raise UserError(f"{source} has fewer than two rows with a value of {target.name!r}. Bring labelled rows.")
    if len(kept) < len(cells):
        warnings.warn(f"{len(cells) - len(kept)} of {len(cells)} rows have no label and are left out.", stacklevel=2)
    codes = None if groups is None else pd.factorize(np.asarray(groups)[kept], use_na_sentinel=False)[0]
    return LabelledRows(values.iloc[kept], labels, weights_of(kept), codes)

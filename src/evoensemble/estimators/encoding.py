"""Text, dates and gaps as numbers, for both estimators."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from evoensemble.core.errors import UserError
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading
from evoensemble.models.classifier import as_frame


def parsed(rows: Any, keep_numbers: bool = False) -> tuple[Schema, pd.DataFrame]:
    """An array's numeric columns are all kept. Of a frame's, identifiers and constant ones are left out."""
    frame = as_frame(rows)
    kept = frame.select_dtypes("number") if keep_numbers or not isinstance(rows, pd.DataFrame) else []
    schema, values = Schema.infer(frame, Reading(types=dict.fromkeys(kept, "number")), "X")
    if left_out := [f"{column.name} ({column.reason})" for column in schema.columns if column.reason]:
        warnings.warn(f"These columns are left out: {', '.join(left_out)}.", stacklevel=3)
    if not schema.used:
        raise UserError("X has no column to learn from. Pass numbers, categories or dates that vary.")
    return schema, values


class TableEncoder(TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        self.preprocessing_ = Preprocessing.fit(*parsed(X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        schema = self.preprocessing_.schema
        frame = as_frame(X, [column.name for column in schema.columns])
        return self.preprocessing_.transform(schema.parse(frame, Reading(), "X"))


def able_to_read(rows: Any, classifier: Any) -> Any:
    """The classifier, behind an encoder if the rows need one. A pipeline is trusted to have its own."""
    frame = as_frame(rows)
    is_plain = all(dtype.kind in "biuf" for dtype in frame.dtypes) and frame.notna().all(axis=None)
    if is_plain or isinstance(classifier, Pipeline | FrozenEstimator):
        return classifier
    return make_pipeline(TableEncoder(), classifier)

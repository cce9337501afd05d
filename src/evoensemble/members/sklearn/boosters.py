"""LightGBM and CatBoost as baselines, at their defaults.

Both handle missing values and categories themselves, so they get the columns without the usual encoding.
"""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evoensemble.data.rows import Rows
from evoensemble.utils.plugins import find

SILENT_ON_ONE_THREAD = {
    "lightgbm": {"verbose": -1, "n_jobs": 1},
    "catboost": {"verbose": 0, "thread_count": 1},
}


class Booster(BaseEstimator):
    """An estimator of either library, which is not imported until `fit`.

    Parameters
    ----------
    path : str
        The estimator's class, as `module:Name`.
    parameters : dict
        The arguments of that class.
    random_state : int, optional
    """

    reads_columns = True

    def __init__(self, path: str, parameters: dict[str, Any], random_state: int | None = None) -> None:
        self.path = path
        self.parameters = parameters
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        parameters = {"random_state": self.random_state} | self.parameters
        if self.path.startswith("catboost"):  # LightGBM finds the categories by itself
            parameters |= {"cat_features": list(X.select_dtypes("category")), "allow_writing_files": False}
        model = find(self.path)(**parameters)
        self.model_ = model.fit(X, y, sample_weight=sample_weight)
        self.classes_ = getattr(self.model_, "classes_", None)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(X)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(X)


def with_typed_columns(rows: Rows) -> Rows:
    """The same rows, whose features are the data frame of numeric and categorical columns that a `Booster` takes."""
    frame = pd.DataFrame(rows.raw).add_prefix("x")
    for name, levels in zip(frame, rows.raw_levels, strict=True):
        if levels:
            codes = frame[name].astype(int) + 1  # so that none is negative
            frame[name] = codes.astype("category")
    return replace(rows, features=frame)


def _booster(library: str, class_name: str, **parameters: Any) -> Booster:
    return Booster(f"{library}:{class_name}", SILENT_ON_ONE_THREAD[library] | parameters)


lightgbm_classifier = partial(_booster, "lightgbm", "LGBMClassifier")
lightgbm_regressor = partial(_booster, "lightgbm", "LGBMRegressor")
catboost_classifier = partial(_booster, "catboost", "CatBoostClassifier")
catboost_regressor = partial(_booster, "catboost", "CatBoostRegressor")

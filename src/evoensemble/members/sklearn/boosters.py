"""LightGBM and CatBoost as baselines, at their defaults. They get the columns with their gaps and categories."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evoensemble.data.rows import Rows
from evoensemble.utils.plugins import find


def _booster(library: str, name: str, **parameters: Any) -> Any:
    quiet = {"lightgbm": {"verbose": -1, "n_jobs": 1}, "catboost": {"verbose": 0, "thread_count": 1}}[library]
    return Booster(f"{library}:{name}", quiet | parameters)


class Booster(BaseEstimator):
    reads_columns = True

    def __init__(self, path: str, parameters: dict[str, Any], random_state: int | None = None) -> None:
        self.path, self.parameters, self.random_state = path, parameters, random_state

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        parameters = {"random_state": self.random_state} | self.parameters
        if self.path.startswith("catboost"):  # LightGBM finds the categories by itself
            parameters |= {"cat_features": list(X.select_dtypes("category")), "allow_writing_files": False}
        self.model_ = find(self.path)(**parameters).fit(X, y, sample_weight=sample_weight)
        self.classes_ = getattr(self.model_, "classes_", None)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict(X)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(X)


def with_typed_columns(rows: Rows) -> Rows:
    """With a data frame of its columns for features."""
    frame = pd.DataFrame(rows.raw).add_prefix("x")
    for name, levels in zip(frame, rows.raw_levels, strict=True):
        frame[name] = frame[name].astype(int).add(1).astype("category") if levels else frame[name]
    return replace(rows, features=frame)


lightgbm_classifier = partial(_booster, "lightgbm", "LGBMClassifier")
lightgbm_regressor = partial(_booster, "lightgbm", "LGBMRegressor")
catboost_classifier = partial(_booster, "catboost", "CatBoostClassifier")
catboost_regressor = partial(_booster, "catboost", "CatBoostRegressor")

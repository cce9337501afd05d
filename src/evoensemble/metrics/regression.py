"""The metrics of regression."""

import math

import numpy as np

from evoensemble.metrics.base import Metric, Scorer
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.losses import ABSOLUTE_ERROR, SQUARED_ERROR


def _r2(teams: Teams, rows: Scorer) -> np.ndarray:
    """Where the rows are all alike it is 1 for no error and else 0, as in scikit-learn."""
    errors = rows.losses(teams)
    if not np.ptp(rows.labels):
        return (errors == 0).astype(np.float64)
    return 1 - errors / (rows.weights @ (rows.labels - rows.weights @ rows.labels) ** 2)


def _rmse(teams: Teams, rows: Scorer) -> np.ndarray:
    return np.sqrt(rows.losses(teams))


def _mae(teams: Teams, rows: Scorer) -> np.ndarray:
    return rows.losses(teams)


rmse = Metric("regression", "RMSE", _rmse, sign=-1, bounds=(0, math.inf), has_units=True, loss=SQUARED_ERROR)
mae = Metric("regression", "MAE", _mae, sign=-1, bounds=(0, math.inf), has_units=True, loss=ABSOLUTE_ERROR)
r2 = Metric("regression", "R²", _r2, bounds=(-math.inf, 1), loss=SQUARED_ERROR)

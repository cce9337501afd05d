"""Any scikit-learn estimator as a family."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from evoensemble.data.weights import resampled
from evoensemble.members.families.base import Params, Validation
from evoensemble.members.families.encoding import View
from evoensemble.members.sklearn.fitting import fit_weighted, weight_parameter
from evoensemble.metrics.losses import Loss
from evoensemble.utils.errors import UserError

LEAST_PROBABILITY = 1e-3
"""Added to each, since trees and neighbours give exact zeros."""


class EstimatorFamily:
    """Its genes are the estimator's parameters. It minimises its own loss, and cannot be stored as arrays.

    Parameters
    ----------
    name : str
        For messages.
    estimator : classifier or regressor
    search_space : mapping of str to sequence
        The values of each parameter that evolves, as for `GridSearchCV`.
    view : View
    """

    def __init__(self, name: str, estimator: Any, search_space: Mapping[str, Sequence[Any]], view: View) -> None:
        self.name = name
        self.estimator = estimator
        self.search_space = search_space
        self.view = view

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        *,
        params: Params,
        loss: Loss,
        sample_weight: np.ndarray | None,
        validation: Validation | None,
        budget: float,
        rng: np.random.Generator,
    ) -> Self:
        estimator = clone(self.estimator).set_params(**clone(dict(params), safe=False))
        parameters = estimator.get_params()
        unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))

        if sample_weight is not None and not weight_parameter(estimator):
            # Rows are drawn by weight instead. Each class keeps a row, so that the outputs stay the same.
            drawn = resampled(sample_weight, rng)
            if loss.is_classification:
                classes, first_rows = np.unique(y, return_index=True)
                drawn = np.append(drawn, first_rows[~np.isin(classes, y[drawn])])
            X = X[drawn]
            y = y[drawn]
            sample_weight = None
        try:
            fit_weighted(estimator, X, y, sample_weight)
        except Exception as error:
            raise self._failure(error, params) from error
        self.estimator = estimator
        self.params = params
        self.n_classes = int(y.max()) + 1 if loss.is_classification else 0
        return self

    def predict_raw(self, X: np.ndarray) -> np.ndarray:
        try:
            return self._logits(X) if self.n_classes else self.estimator.predict(X)
        except Exception as error:
            raise self._failure(error, self.params) from error

    def _logits(self, X: np.ndarray) -> np.ndarray:
        """Their scale need not be right, since each member is calibrated on held-out rows."""
        if hasattr(self.estimator, "predict_proba"):
            return np.log(self.estimator.predict_proba(X) + LEAST_PROBABILITY)
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(X)
        return np.eye(self.n_classes)[self.estimator.predict(X)]

    def _failure(self, error: Exception, params: Params) -> UserError:
        return UserError(
            f"The family {self.name!r}, with {dict(params)}, raised {type(error).__name__}: {error} "
            "Change its parameters or its `space`."
        )

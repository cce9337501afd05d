"""EVEN as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from evoensemble.data.targets import RegressionTarget
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.conformal import Calibration, Predicted
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.estimators.even.base import EvenEstimator
from evoensemble.estimators.even.columns import (
    misleading_rows,
)
from evoensemble.estimators.even.members import FittedMember
from evoensemble.estimators.inputs import (
    KeptRows,
    checked_numbers,
)
from evoensemble.metrics.base import Metric
from evoensemble.tasks.tables.kinds import Regression
from evoensemble.utils.errors import UserError


class EvenRegressor(RegressorMixin, EvenEstimator):
    """A weighted mean of any regressors, with evolved weights.

    A genetic algorithm, EVEN, evolves the weights on out-of-fold predictions. Each regressor gets `X` as it is. Only
    one that cannot take its text, dates or missing values, as its tags and its structure tell, gets them imputed or
    encoded. Each gets `y` in its own units. If no value of `y` is negative, no prediction or bound is.

    Parameters
    ----------
    estimators : list of (str, regressor)
        The members, each with its name. `set_params(name__parameter=...)` reaches them.
    cv : int, scikit-learn splitter or "prefit", default=5
        A number of folds, which respect `groups`, `times` and duplicate rows; or a splitter, which is used as it is.
        "prefit" is for members that are fitted already. They are not fitted again, and nor is a `FrozenEstimator`, so
        give `fit` rows that they were not trained on.
    metric : str, callable or dict, default="rmse"
        The fitness of a set of weights. Give a built-in name, such as "mae"; a scikit-learn scorer or its name; or
        your own function `(y_true, y_pred, sample_weight=None)`, for which higher is better. A dict has one of those
        as `name`, and may set `greater_is_better`.
    population : int, default=128
        The number of sets of weights in each generation.
    generations : int, default=1000
        The number of generations of the genetic algorithm.
    threshold : float, default=0.0
        A member with a smaller weight is left out.
    settings : dict, default=None
        Any other options of the algorithm `even`.
    warm_start : bool, default=False
        Whether to start from the last fit's population, so that the weights follow a changing domain.
    n_jobs : int, default=None
        How many members are trained at once, or -1 for one on each core.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, Generator or RandomState, default=None
        One seed gives one model. NumPy's global random state is left alone.

    Attributes
    ----------
    members_ : dict
        The fitted members by name, each behind any preprocessing that it needs.
    weights_ : ndarray of shape (n_members,)
        Their weights, from 0 to 1.
    history_ : DataFrame
        The best and the mean fitness of each generation.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's permutation importance on a sample of the training rows. It is computed when first read.
    feature_importances_std_ : ndarray of shape (n_features,)
        Their standard errors.
    n_features_in_ : int
        The number of columns that `fit` was given.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` was a data frame whose names are text.

    See Also
    --------
    EvolvedEnsembleRegressor : Evolves the members too.

    Examples
    --------
    >>> members = [("tree", DecisionTreeRegressor()), ("knn", KNeighborsRegressor())]  # doctest: +SKIP
    >>> EvenRegressor(members, random_state=0).fit(X, y).weights_  # doctest: +SKIP
    """

    _kind = Regression

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The weighted mean of the members' predictions.
        """
        rows = self._new_rows(X)
        standardised = self._combined(self._outputs(self._members, rows))
        return self._target_encoding.decode(standardised[:, 0])

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Give a prediction interval for each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.
        coverage : float, default=0.9
            The share of new rows whose true value should lie inside, on average.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and upper bounds. They need not be centred on the prediction.
        """
        predicted, columns = self._calibration_inputs(X)
        bounds = self._calibration.bounds(predicted, columns, coverage)
        return self._target_encoding.decode(self._target_encoding.floored(bounds))

    def predict_quantiles(self, X: Any, quantiles: Sequence[float] = (0.1, 0.5, 0.9)) -> np.ndarray:
        """Give quantiles of each row's target. They never cross.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.
        quantiles : sequence of float, default=(0.1, 0.5, 0.9)
            Each between 0 and 1. Those of 0.05 and 0.95 are the bounds of the interval with a coverage of 0.9.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            In the order asked for.
        """
        predicted, columns = self._calibration_inputs(X)
        values = self._calibration.quantiles(predicted, columns, quantiles)
        return self._target_encoding.decode(self._target_encoding.floored(values))

    def _calibration_inputs(self, X: Any) -> tuple[Predicted, np.ndarray]:
        rows = self._new_rows(X)
        predicted = Predicted.of(self._outputs(self._members, rows), Combiner(self.weights_), "average")
        return predicted, self._summary.codes(self._summary.values(rows))

    def _screened(self, given: KeptRows) -> KeptRows:
        y = checked_numbers(self, given.rows, given.y)
        is_misleading = misleading_rows(given.rows, y, positions=np.flatnonzero(given.kept))
        given = given._replace(y=y)
        return given.without(is_misleading) if is_misleading.any() else given

    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        for name, member in self._estimators_by_name().items():
            if hasattr(member, "__sklearn_tags__") and is_classifier(member):
                raise UserError(f"The estimator {name} is a classifier. Give regressors, or use EvenClassifier.")
        numbers = checked_numbers(self, rows, y)
        self._target_encoding = RegressionTarget.fit(numbers)
        return numbers

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        return self._target_encoding.encode(y), self._target_encoding.spread

    def _for_target(self, metric: Metric, labels: np.ndarray, weights: np.ndarray | None) -> Metric:
        return metric.for_target(self._target_encoding)

    def _is_fitted(self, member: Any) -> bool:
        try:
            check_is_fitted(member)
        except NotFittedError:
            return False
        return True

    def _outputs(self, members: Sequence[FittedMember], rows: Any) -> np.ndarray:
        predictions = np.array([member.predict(rows, _finite_predictions) for member in members])
        return self._target_encoding.encode(predictions)[:, None].astype(np.float32)

    def _combined(self, outputs: np.ndarray) -> np.ndarray:
        return self._target_encoding.floored(Combiner(self.weights_).probabilities(outputs, "average"))

    def _calibrate(self, selection: TableSelection, options: dict[str, Any], values: pd.DataFrame) -> None:
        # Errors on the rows that chose the weights are optimistic, so calibration evolves them again on parts.
        once: dict[str, Any] = options | {"repeats": 1}

        def choose(part: TableSelection) -> Combiner:
            return Combiner(np.asarray(even(part, **once).weights))

        columns = self._summary.codes(values)
        self._calibration = Calibration.fit(selection, Combiner(self.weights_), choose, columns, self._summary.levels)


def _finite_predictions(member: Any, rows: Any) -> np.ndarray:
    predictions = np.asarray(member.predict(rows), np.float64).reshape(len(rows))
    if not np.isfinite(predictions).all():
        raise ValueError("it predicted NaN or an infinity")
    return predictions

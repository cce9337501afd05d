"""Training scikit-learn estimators, and putting their predictions into one shape."""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evoensemble.data.rows import Rows
from evoensemble.data.targets import RegressionTarget
from evoensemble.utils.errors import UserError, listed
from evoensemble.utils.seeds import random_state_from, stream


class ProbabilisticClassifier(ClassifierMixin, BaseEstimator):
    """The base of our own classifiers, which define `predict_proba` and predict their most probable class."""

    classes_: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Agent(NamedTuple):
    """A scikit-learn estimator that is to be a member, before it is trained. "Agent" is the EVEN paper's word."""

    estimator: Any
    rows: np.ndarray | slice = slice(None)
    """The positions of the rows that it trains on. By default, all."""


def aligned_probabilities(model: Any, features: Any, classes: np.ndarray) -> np.ndarray:
    """A fitted classifier's probabilities, with a column for each of `classes`.

    Parameters
    ----------
    model : classifier
        A class that it never saw gets 0. If it has no `predict_proba`, the class that it predicts gets 1.
    features : array-like of shape (rows, features)
    classes : ndarray of shape (classes,)
        Sorted.

    Returns
    -------
    ndarray of shape (rows, classes)
    """
    if not hasattr(model, "predict_proba"):
        one_hot = np.asarray(model.predict(features))[:, None] == classes
        if not one_hot.any(axis=1).all():
            raise ValueError("it predicts values that are not among the labels")
        return one_hot.astype(np.float64)
    own_probabilities = np.asarray(model.predict_proba(features))
    probabilities = np.zeros((len(own_probabilities), len(classes)))
    probabilities[:, classes.searchsorted(model.classes_)] = own_probabilities
    return probabilities


def seeded(estimator: Any, seed: int, name: str) -> Any:
    """A clone in which each `random_state` that was None is set from `seed` and the agent's `name`."""
    unset = [key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None]
    random_state = random_state_from(stream(seed, "agent", name))
    copy = clone(estimator)
    copy.set_params(**dict.fromkeys(unset, random_state))  # not chained: a FrozenEstimator's returns nothing
    return copy


def weight_parameter(model: Any) -> str | None:
    """The name of the argument by which `model.fit` takes row weights, or None if it takes none."""
    if isinstance(model, Pipeline):
        step_name, last_step = model.steps[-1]
        parameter = weight_parameter(last_step)
        return f"{step_name}__{parameter}" if parameter else None
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        return weight_parameter(model.estimator)
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


def fit_weighted(model: Any, features: Any, labels: np.ndarray, weights: np.ndarray | None) -> Any:
    """Fit `model` with the row `weights`, or without them if it takes none, and return it."""
    if weights is None:
        return model.fit(features, labels)
    parameter = weight_parameter(model)
    if parameter is None:
        return model.fit(features, labels)
    # With metadata routing on, a pipeline refuses `step__sample_weight`.
    with config_context(enable_metadata_routing=False):
        return model.fit(features, labels, **{parameter: weights.copy()})


def warn_if_unweighted(models: Mapping[str, Any]) -> None:
    """Name the models that will be trained without the rows' weights."""
    names = [
        name for name, model in models.items() if not isinstance(model, FrozenEstimator) and not weight_parameter(model)
    ]
    if names:
        warnings.warn(
            f"These take no weights, so they train on all rows alike and are only scored by weight: {listed(names)}.",
            stacklevel=3,
        )


def fit_and_predict(name: str, agent: Agent, train: Rows, features: np.ndarray, seed: int) -> tuple[Any, np.ndarray]:
    """Train one agent, and predict other rows with it.

    Parameters
    ----------
    name : str
        Names the agent in errors, and seeds it together with `seed`.
    agent : Agent
    train : Rows
    features : ndarray of shape (rows, features)
        The rows to predict.
    seed : int

    Returns
    -------
    model : estimator
        The fitted clone.
    outputs : ndarray of shape (rows, outputs)
        The probabilities of the classes, or one column of standardised predictions.
    """
    target = train.target
    try:
        model = seeded(agent.estimator, seed, name)
        own_rows = train.take(agent.rows)
        if isinstance(target, RegressionTarget):
            outputs = _regress(model, own_rows, target, features)
        else:
            fitted = fit_weighted(model, own_rows.features, own_rows.labels, own_rows.relative_weights)
            outputs = aligned_probabilities(fitted, features, np.arange(target.outputs))
    except Exception as error:
        raise UserError(
            f"The {target.learner} {name} failed: {type(error).__name__}: {error}. Check its parameters."
        ) from error
    if not np.isfinite(outputs).all():
        raise UserError(f"The {target.learner} {name} predicted NaN. Check its parameters, or leave it out.")
    return model, outputs


def _regress(model: Any, train: Rows, target: RegressionTarget, features: np.ndarray) -> np.ndarray:
    """Train a regressor, and give its (rows, 1) standardised predictions for `features`."""

    def predictions_after_training_on(labels: np.ndarray) -> np.ndarray:
        fitted = fit_weighted(model, train.features, labels, train.relative_weights)
        return np.reshape(fitted.predict(features), (len(features), 1))

    try:
        with np.errstate(invalid="ignore"):
            return predictions_after_training_on(train.labels)
    except ValueError:  # a model of counts or of logs refuses a standardised target, which has negative values
        in_own_units = predictions_after_training_on(target.decode(train.labels))
        return target.encode(np.asarray(in_own_units, np.float64))


def predict_all(
    agents: Mapping[str, Agent], train: Rows, features: np.ndarray, seed: int, threads: int
) -> dict[str, np.ndarray]:
    """Each agent's outputs (rows, outputs), as from `fit_and_predict`. The fitted models are not kept."""
    if train.relative_weights is not None:
        warn_if_unweighted({name: agent.estimator for name, agent in agents.items()})

    def outputs_of(name: str) -> np.ndarray:
        _, outputs = fit_and_predict(name, agents[name], train, features, seed)
        return outputs

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), ThreadPoolExecutor(threads) as executor:
        return dict(zip(agents, executor.map(outputs_of, agents), strict=True))

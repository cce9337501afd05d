"""Training scikit-learn estimators, and lining their predictions up."""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial, singledispatch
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
from evoensemble.data.targets import Numbers
from evoensemble.utils.errors import UserError, listed
from evoensemble.utils.seeds import stream


class Learner(ClassifierMixin, BaseEstimator):
    """A classifier of our own, which predicts its most probable class."""

    classes_: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Agent(NamedTuple):
    estimator: Any
    rows: np.ndarray | slice = slice(None)
    """The training rows that it may see."""


def aligned_probabilities(model: Any, features: Any, classes: np.ndarray) -> np.ndarray:
    """(rows, classes), for sorted `classes`: 0 for any that the model never saw, and one-hot if it has only labels."""
    if not hasattr(model, "predict_proba"):
        chosen = np.asarray(model.predict(features))[:, None] == classes
        if not chosen.any(axis=1).all():
            raise ValueError("it predicts values that are not among the labels")
        return chosen.astype(np.float64)
    given = np.asarray(model.predict_proba(features))
    chances = np.zeros((len(given), len(classes)))
    chances[:, classes.searchsorted(model.classes_)] = given
    return chances


def seeded(classifier: Any, seed: int, name: str) -> Any:
    """A copy in which every `random_state` that was left open is fixed."""
    open_states = [
        key for key, value in classifier.get_params().items() if key.endswith("random_state") and value is None
    ]
    copy = clone(classifier)  # a FrozenEstimator is its own copy, and its `set_params` returns nothing
    copy.set_params(**dict.fromkeys(open_states, int(stream(seed, "agent", name).integers(2**31))))
    return copy


def weight_parameter(model: Any) -> str | None:
    """The argument by which its `fit` takes row weights, if it takes any."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return (inner := weight_parameter(last)) and f"{name}__{inner}"
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        return weight_parameter(model.estimator)
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


def fit_weighted(model: Any, features: Any, labels: np.ndarray, weights: np.ndarray | None) -> Any:
    """A model that takes no weights counts each row once."""
    if weights is None or not (parameter := weight_parameter(model)):
        return model.fit(features, labels)
    with config_context(enable_metadata_routing=False):  # under which a pipeline refuses `step__sample_weight`
        return model.fit(features, labels, **{parameter: weights.copy()})


def warn_if_unweighted(models: Mapping[str, Any]) -> None:
    """For rows that have weights."""
    learning = {name: model for name, model in models.items() if not isinstance(model, FrozenEstimator)}
    if names := [name for name, model in learning.items() if not weight_parameter(model)]:
        warnings.warn(
            f"These take no weights, so they learn from all rows alike and are only judged by weight: {listed(names)}.",
            stacklevel=3,
        )


def fit_and_predict(name: str, agent: Agent, train: Rows, features: np.ndarray, seed: int) -> tuple[Any, np.ndarray]:
    """The fitted model, and (rows, outputs) its probabilities or its standardised predictions."""
    try:
        model = seeded(agent.estimator, seed, name)
        outputs = _learn(train.target, model, train.take(agent.rows), features)
    except Exception as error:
        raise UserError(
            f"The {train.target.learner} {name} failed: {type(error).__name__}: {error}. Check its parameters."
        ) from error
    if not np.isfinite(outputs).all():
        raise UserError(f"The {train.target.learner} {name} predicted NaN. Check its parameters, or leave it out.")
    return model, outputs


@singledispatch
def _learn(target: Any, model: Any, train: Rows, features: np.ndarray) -> np.ndarray:
    fitted = fit_weighted(model, train.features, train.labels, train.relative_weights)
    return aligned_probabilities(fitted, features, np.arange(target.outputs))


@_learn.register
def _(target: Numbers, model: Any, train: Rows, features: np.ndarray) -> np.ndarray:
    """It learns the target standardised, unless it refuses that, as a model of counts or of logs does."""
    fit = partial(fit_weighted, model, train.features, weights=train.relative_weights)
    try:
        with np.errstate(invalid="ignore"):
            return np.reshape(fit(train.labels).predict(features), (len(features), 1))
    except ValueError:
        given = fit(target.decode(train.labels)).predict(features)
        return target.encode(np.asarray(given, np.float64).reshape(len(features), 1))


def predict_all(
    agents: Mapping[str, Agent], train: Rows, features: np.ndarray, seed: int, threads: int
) -> dict[str, np.ndarray]:
    """Each agent learns alone, in parallel with the others, and only its probabilities for `features` are kept."""
    if train.relative_weights is not None:
        warn_if_unweighted({name: agent.estimator for name, agent in agents.items()})
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), ThreadPoolExecutor(threads) as pool:
        chances = pool.map(lambda name: fit_and_predict(name, agents[name], train, features, seed)[1], agents)
        return dict(zip(agents, chances, strict=True))

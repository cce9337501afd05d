"""EVEN as a scikit-learn classifier."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from evoensemble.data.positive_class import default_positive
from evoensemble.data.targets import ClassificationTarget
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import BallotKind, Combiner
from evoensemble.ensemble.intervals.sets import SetCalibration
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.estimators.even.base import DEFAULT_FOLDS, EvenEstimator
from evoensemble.estimators.even.members import FittedMember
from evoensemble.estimators.inputs import (
    encoded_labels,
)
from evoensemble.members.sklearn.fitting import aligned_probabilities
from evoensemble.metrics.base import Metric
from evoensemble.tasks.tables.kinds import Classification
from evoensemble.utils.errors import UserError

SET_GENERATIONS = 50
"""The most generations for the weights that calibrate prediction sets. Poorer weights only make the sets larger."""


class EvenClassifier(ClassifierMixin, EvenEstimator):
    """A vote of any classifiers, with evolved weights.

    A genetic algorithm, EVEN, evolves the weights on out-of-fold predictions. Each classifier gets `X` as it is. Only
    one that cannot take its text, dates or missing values, as its tags and its structure tell, gets them imputed or
    encoded.

    Parameters
    ----------
    estimators : list of (str, classifier)
        The members, each with its name. `set_params(name__parameter=...)` reaches them.
    cv : int, scikit-learn splitter or "prefit", default=5
        A number of folds, which respect `groups`, `times` and duplicate rows; or a splitter, which is used as it is.
        "prefit" is for members that are fitted already. They are not fitted again, and nor is a `FrozenEstimator`, so
        give `fit` rows that they were not trained on.
    votes : {"hard", "probabilities"}, default="hard"
        Whether a member votes for one class, or with its probabilities.
    metric : str, callable or dict, default="accuracy"
        The fitness of a set of weights. Give a built-in name, such as "roc_auc"; a scikit-learn scorer or its name;
        or your own function `(y_true, y_pred, sample_weight=None)`, for which higher is better. A dict has one of
        those as `name`, and may set `greater_is_better` and `response` ("label" or "proba").
    class_weight : dict or "balanced", default=None
        Factors on the weights of each class's rows. "balanced" makes all classes count equally.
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
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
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
    EvolvedEnsembleClassifier : Evolves the members too.

    Examples
    --------
    >>> members = [("tree", DecisionTreeClassifier()), ("knn", KNeighborsClassifier())]  # doctest: +SKIP
    >>> EvenClassifier(members, random_state=0).fit(X, y).weights_  # doctest: +SKIP
    """

    _kind = Classification

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = DEFAULT_FOLDS,
        votes: BallotKind = "hard",
        metric: Any = "accuracy",
        class_weight: str | dict[Any, float] | None = None,
        population: int = 128,
        generations: int = 1000,
        threshold: float = 0.0,
        settings: dict[str, Any] | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimators,
            cv=cv,
            metric=metric,
            population=population,
            generations=generations,
            threshold=threshold,
            settings=settings,
            warm_start=warm_start,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.votes = votes
        self.class_weight = class_weight

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's share of the weighted vote for each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        rows = self._new_rows(X)
        return self._combined(self._outputs(self._members, rows))

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class with the largest share of the vote.
        """
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Give a conformal prediction set for each row: the classes that remain possible.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.
        coverage : float, default=0.9
            The share of each class's new rows that should have that class in their set, on average.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Booleans, in the order of `classes_`. A set is empty if the row is typical of no class.
        """
        shares = self.predict_proba(X)
        return self._set_calibration.sets(shares, coverage)

    @property
    def _ballots(self) -> BallotKind:
        return self.votes

    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        classes, labels = encoded_labels(self, rows, y)
        return classes[labels]

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        self.classes_ = _all_classes(np.unique(y), self.members_)
        return self.classes_.searchsorted(y), 1.0

    def _for_target(self, metric: Metric, labels: np.ndarray, weights: np.ndarray | None) -> Metric:
        names = tuple(map(str, self.classes_))
        positive = default_positive(names, labels, weights) if len(names) == 2 else 1
        return metric.with_class_labels(self.classes_).for_target(ClassificationTarget(names), positive)

    def _is_fitted(self, member: Any) -> bool:
        return hasattr(member, "classes_")

    def _outputs(self, members: Sequence[FittedMember], rows: Any) -> np.ndarray:
        probabilities = partial(aligned_probabilities, classes=self.classes_)
        return np.array([member.predict(rows, probabilities).T for member in members], np.float32, order="C")

    def _combined(self, outputs: np.ndarray) -> np.ndarray:
        return Combiner(self.weights_, self.votes).probabilities(outputs, "share")

    def _calibrate(self, selection: TableSelection, options: dict[str, Any], values: pd.DataFrame) -> None:
        # Shares on the rows that chose the weights are optimistic, so calibration evolves them again on parts.
        briefly: dict[str, Any] = options | {"repeats": 1, "generations": min(self.generations, SET_GENERATIONS)}

        def choose(part: TableSelection) -> Combiner:
            return Combiner(np.asarray(even(part, **briefly).weights), self.votes)

        self._set_calibration = SetCalibration.fit(selection, Combiner(self.weights_, self.votes), choose)


def _all_classes(labels: np.ndarray, members: dict[str, Any]) -> np.ndarray:
    """A member that was fitted on other rows may know more classes than the labels hold, or fewer, but not others."""
    classes = labels
    given = set(labels.tolist())
    for name, member in members.items():
        known = np.asarray(getattr(member, "classes_", labels)).tolist()
        if given < set(known):
            classes = np.union1d(classes, known)
        elif not given.issuperset(known):
            raise UserError(
                f"The estimator {name} was fitted on the classes {known}, and y holds {labels.tolist()}. Fit it on "
                "the same labels. The trees inside a forest know only the classes' positions: pass the forest."
            )
    return classes

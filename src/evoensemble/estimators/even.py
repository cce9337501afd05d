"""EVEN as a scikit-learn classifier and regressor."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from evoensemble.data.targets import Numbers
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import Ballots, Combiner
from evoensemble.ensemble.conformal import Calibration
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.estimators.even_base import EvenEstimator
from evoensemble.estimators.even_members import answers
from evoensemble.estimators.inputs import checked_numbers, encoded_labels
from evoensemble.members.sklearn.fitting import aligned_probabilities
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.regression.kind import Regression
from evoensemble.utils.errors import UserError


class EvenClassifier(ClassifierMixin, EvenEstimator):
    """A vote of any classifiers, with weights evolved on predictions for rows that they did not learn from.

    Each classifier gets `X` as it is. Only one that cannot take its text, dates or gaps gets them filled or encoded.

    Parameters
    ----------
    estimators : (name, classifier) pairs. `set_params(name__parameter=...)` reaches each.
    cv : the number of folds for out-of-fold predictions, any scikit-learn splitter, or "prefit" for classifiers that
        are already fitted, in which case `fit` must be given other rows than they were. So it must for a
        `FrozenEstimator`, which is never fitted again.
    votes : "hard" or "probabilities".
    metric : the fitness.
    class_weight : a mapping from classes to factors on their rows' weights, or "balanced".
    population, generations, threshold : as for the algorithm `even`; `settings` holds any of its other options.
    warm_start : start from the last fit's population, so that the weights follow a changing domain.
    n_jobs : classifiers that are trained at once.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    members_, weights_ : the fitted classifiers by name, and their weights in [0, 1].
    history_ : a data frame with the best and mean fitness of each generation.
    """

    _kind = Classification
    class_weight = None  # older pickles have none

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = 5,
        votes: Ballots = "hard",
        metric: str = "accuracy",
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

    @property
    def _ballots(self) -> Ballots:
        return self.votes

    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        classes, labels = encoded_labels(self, rows, y)
        return classes[labels]

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        self.classes_ = _all_classes(np.unique(y), self.members_)
        return self.classes_.searchsorted(y), 1.0

    def _is_fitted(self, member: Any) -> bool:
        return hasattr(member, "classes_")

    def _outputs(self, members: dict[str, Any], rows: Any) -> np.ndarray:
        found = answers(members, rows, self._filler, partial(aligned_probabilities, classes=self.classes_))
        return np.array([chances.T for chances in found], np.float32, order="C")

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): each class's share of the weighted vote."""
        outputs = self._new_outputs(X)
        return Combiner(self.weights_, self.votes).probabilities(outputs, "share")

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]


class EvenRegressor(RegressorMixin, EvenEstimator):
    """A weighted mean of any regressors: `EvenClassifier` without `votes` and `class_weight`.

    The `metric` is "rmse", "mae" or "r2". Each regressor gets `y` in its own units. It adds `predict_interval`.
    """

    _kind = Regression

    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        for name, member in self._named().items():
            if hasattr(member, "__sklearn_tags__") and is_classifier(member):
                raise UserError(f"The estimator {name} is a classifier. Give regressors, or use EvenClassifier.")
        self._units = Numbers.fit(y := checked_numbers(self, rows, y))
        return y

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        return self._units.encode(y), self._units.spread

    def _is_fitted(self, member: Any) -> bool:
        try:
            check_is_fitted(member)
        except NotFittedError:
            return False
        return True

    def _outputs(self, members: dict[str, Any], rows: Any) -> np.ndarray:
        found = answers(members, rows, self._filler, _predicted)
        return self._units.encode(np.array(found))[:, None].astype(np.float32)

    def _finish(self, selection: TableSelection, options: dict[str, Any]) -> None:
        once: dict[str, Any] = options | {"repeats": 1}

        def choose(part: TableSelection) -> Combiner:
            return Combiner(np.asarray(even(part, **once).weights))

        self._calibration = Calibration.fit(selection, Combiner(self.weights_), choose)

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._new_outputs(X)
        return self._units.decode(Combiner(self.weights_).probabilities(outputs, "average")[:, 0])

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2) lower and upper bounds, which hold the true value for about that share of new rows."""
        outputs = self._new_outputs(X)
        return self._units.decode(self._calibration.bounds(outputs, Combiner(self.weights_), "average", coverage))


def _predicted(member: Any, rows: Any) -> np.ndarray:
    values = np.asarray(member.predict(rows), np.float64).reshape(len(rows))
    if not np.isfinite(values).all():
        raise ValueError("it predicted NaN or an infinity")
    return values


def _all_classes(labels: np.ndarray, members: dict[str, Any]) -> np.ndarray:
    """A member that was fitted on other rows may know more classes than the labels hold, or fewer, but not others."""
    classes, given = labels, set(labels.tolist())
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

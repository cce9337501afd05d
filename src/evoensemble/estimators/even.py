"""EVEN as a scikit-learn classifier."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted

from evoensemble.core.catalogue import METRICS, MetricName
from evoensemble.core.checking import Checker
from evoensemble.core.errors import UserError
from evoensemble.core.metrics import direction
from evoensemble.ensembling.algorithms.even import even
from evoensemble.ensembling.table_selection import TableSelection
from evoensemble.ensembling.voting import Ballots, Combiner
from evoensemble.estimators.committee import answers, fit_members, in_order, refit_members
from evoensemble.estimators.encoding import Lookout
from evoensemble.estimators.gaps import GapFiller
from evoensemble.estimators.inputs import checked_rows, encoded_labels, seed_of
from evoensemble.members.agents.fitting import aligned_probabilities
from evoensemble.members.agents.members import Predictions
from evoensemble.models.training import progress_bar
from evoensemble.tasks.classification.kind import Classification

Fold = tuple[np.ndarray, np.ndarray]
"""The rows to learn from, and those held out."""


class EvenClassifier(ClassifierMixin, BaseEstimator):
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
    population, generations, threshold : as for the algorithm `even`; `settings` holds any of its other options.
    warm_start : start from the last fit's population, so that the weights follow a changing domain.
    n_jobs : classifiers that are trained at once.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    members_, weights_ : the fitted classifiers by name, and their weights in [0, 1].
    history_ : a data frame with the best and mean fitness of each generation.
    """

    # Older pickles lack these.
    _filler: GapFiller | None = None
    _lookout: Lookout | None = None
    _columns: pd.Index | None = None

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = 5,
        votes: Ballots = "hard",
        metric: str = "accuracy",
        population: int = 128,
        generations: int = 1000,
        threshold: float = 0.0,
        settings: dict[str, Any] | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.cv = cv
        self.votes = votes
        self.metric = metric
        self.population = population
        self.generations = generations
        self.threshold = threshold
        self.settings = settings
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _named(self) -> dict[str, Any]:
        try:
            return dict(self.estimators)
        except (TypeError, ValueError):  # `fit` says so; getting and setting parameters must never fail
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            parameters |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        self.estimators = parameters.pop("estimators", self.estimators)
        if self._named().keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, member)) for name, member in self.estimators]
        return super().set_params(**parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _options(self) -> dict[str, Any]:
        check = Checker()
        if not self._named() or len(self._named()) < len(self.estimators):
            check.add("estimators", "it should be a list of (name, classifier) pairs, with different names.")
        check.values({"metric": self.metric, "votes": self.votes}, {"metric": MetricName, "votes": Ballots}, "")
        given = {"population": self.population, "generations": self.generations, "threshold": self.threshold}
        options = check.options(even, given | (self.settings or {}), "", ours=True)
        Classification.metric(check, self.metric if self.metric in METRICS else None, "metric")
        check.finish()
        return options

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` goes to the splitter in `cv`."""
        options, seed, rows = self._options(), seed_of(self.random_state), checked_rows(self, X, reset=True)
        classes, labels = encoded_labels(self, rows, y)
        y, is_prefit = classes[labels], isinstance(self.cv, str) and self.cv == "prefit"
        folds = [] if is_prefit else self._folds(rows, y, groups, seed)
        self.members_ = self._prefit() if is_prefit else fit_members(self._named(), rows, y, seed, self.n_jobs)
        self.classes_, self._filler = _all_classes(classes, self.members_), GapFiller().fit(rows)
        self._lookout, self._columns = Lookout(rows), getattr(rows, "columns", None)
        if is_prefit:
            held, chances = np.arange(len(y)), self._chances(self.members_, rows)
        else:
            held, chances = self._out_of_fold(rows, y, folds, seed)

        members = Predictions(tuple(self.members_), chances, held)
        selection = TableSelection(
            members, chances, self.classes_.searchsorted(y[held]), self.metric, ballots=self.votes, seed=seed
        )
        start = getattr(self, "_population", None) if self.warm_start else None
        if start is not None and start.shape[1] != len(members):
            raise UserError("warm_start needs the same number of estimators as the last fit. Turn it off for this one.")
        choice = even(selection, start, **options)
        self.weights_, self._population = np.asarray(choice.weights, np.float64), choice.details["population"]
        self.history_ = pd.DataFrame(
            direction(self.metric) * choice.details["progress"], columns=["best_fitness", "mean_fitness"]
        )
        self.history_.insert(0, "generation", self.history_.index + 1)
        return self

    def _prefit(self) -> dict[str, Any]:
        if unfitted := [name for name, member in self._named().items() if not hasattr(member, "classes_")]:
            raise UserError(
                f"cv='prefit', but {unfitted[0]} is not fitted. Fit it; wrap it in FrozenEstimator to survive cloning."
            )
        return self._named()

    def _folds(self, rows: Any, y: np.ndarray, groups: Any, seed: int) -> list[Fold]:
        splitter = self.cv
        if isinstance(splitter, int):
            kind = StratifiedKFold if np.unique(y, return_counts=True)[1].max() >= splitter else KFold
            splitter = kind(min(splitter, len(y)), shuffle=True, random_state=seed)
        return list(check_cv(splitter, y, classifier=True).split(rows, y, groups))

    def _out_of_fold(self, rows: Any, y: np.ndarray, folds: list[Fold], seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The held-out rows of all folds, and the predictions for them."""
        learning, held = zip(*folds, strict=True)
        chances = []
        with progress_bar("Training", self.verbose) as progress:
            for fold, members in enumerate(refit_members(self.members_, rows, y, learning, seed, self.n_jobs)):
                chances.append(self._chances(members, _safe_indexing(rows, held[fold])))
                progress(fold + 1, len(folds))
        return np.concatenate(held), np.concatenate(chances, axis=2)

    def _chances(self, members: dict[str, Any], rows: Any) -> np.ndarray:
        """(members, classes, rows)"""
        found = answers(members, rows, self._filler, partial(aligned_probabilities, classes=self.classes_))
        return np.array([chances.T for chances in found], np.float32, order="C")

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): each class's share of the weighted vote."""
        check_is_fitted(self, "weights_")
        rows = in_order(checked_rows(self, X, reset=False), self._columns)
        if self._lookout:
            self._lookout.check(rows)
        chances = self._chances(self.members_, rows)
        return Combiner(self.weights_, self.votes).probabilities(chances, "share")

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]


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

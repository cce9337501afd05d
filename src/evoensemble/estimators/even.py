"""EVEN as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold, StratifiedKFold, check_cv
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from evoensemble.core.checking import Checker
from evoensemble.core.errors import UserError
from evoensemble.ensembling.algorithms.even import even
from evoensemble.ensembling.metrics import Metric, direction
from evoensemble.ensembling.table_selection import TableSelection
from evoensemble.ensembling.voting import Ballots, Combiner
from evoensemble.estimators.encoding import able_to_read
from evoensemble.estimators.inputs import checked_rows, encoded_labels, seed_of
from evoensemble.members.agents.fitting import aligned_probabilities, seeded
from evoensemble.members.agents.members import Predictions
from evoensemble.models.training import progress_bar


class EvenClassifier(ClassifierMixin, BaseEstimator):
    """A vote of any classifiers, with weights evolved on predictions for rows that they did not learn from.

    Where `X` has text, dates or gaps, each classifier gets them encoded, unless it is a pipeline or already fitted.

    Parameters
    ----------
    estimators : (name, classifier) pairs. `set_params(name__parameter=...)` reaches each.
    cv : the number of folds for out-of-fold predictions, any scikit-learn splitter, or "prefit" for classifiers that
        are already fitted, in which case `fit` must be given other rows than they were.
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
        check.values({"metric": self.metric, "votes": self.votes}, {"metric": Metric, "votes": Ballots}, "")
        given = {"population": self.population, "generations": self.generations, "threshold": self.threshold}
        options = check.options(even, given | (self.settings or {}), "", ours=True)
        check.finish()
        return options

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` goes to the splitter in `cv`."""
        options, seed, rows = self._options(), seed_of(self.random_state), checked_rows(self, X, reset=True)
        self.classes_, labels = encoded_labels(self, rows, y)
        y = self.classes_[labels]
        if isinstance(self.cv, str) and self.cv == "prefit":
            self.members_ = self._named()
            if unfitted := [name for name, member in self.members_.items() if not hasattr(member, "classes_")]:
                raise UserError(
                    f"cv='prefit', but {unfitted[0]} is not fitted. Fit it; wrap it in FrozenEstimator to survive "
                    "cloning."
                )
            self.classes_ = np.unique(
                np.concatenate([self.classes_, *(member.classes_ for member in self.members_.values())])
            )
            held, chances = np.arange(len(y)), self._chances(self.members_, rows)
        else:
            held, chances = self._out_of_fold(rows, y, groups, seed)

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

    def _out_of_fold(self, rows: Any, y: np.ndarray, groups: Any, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The held-out rows of all folds, and the predictions for them. It also fits the members on all rows."""
        splitter = self.cv
        if isinstance(splitter, int):
            kind = StratifiedKFold if np.unique(y, return_counts=True)[1].max() >= splitter else KFold
            splitter = kind(min(splitter, len(y)), shuffle=True, random_state=seed)
        folds = list(check_cv(splitter, y, classifier=True).split(rows, y, groups))
        named = {name: able_to_read(rows, member) for name, member in self._named().items()}
        parts = [*(learning for learning, _ in folds), np.arange(len(y))]
        jobs = (
            delayed(seeded(member, seed, name).fit)(_safe_indexing(rows, part), y[part])
            for part in parts
            for name, member in named.items()
        )
        fitted, chances = Parallel(self.n_jobs, return_as="generator")(jobs), []
        with progress_bar("Training", self.verbose) as progress:
            for done, (_, held) in enumerate(folds, start=1):
                chances.append(self._chances({name: next(fitted) for name in named}, _safe_indexing(rows, held)))
                progress(done, len(folds))
            self.members_ = dict(zip(named, fitted, strict=True))
        return np.concatenate([held for _, held in folds]), np.concatenate(chances, axis=2)

    def _chances(self, members: dict[str, Any], rows: Any) -> np.ndarray:
        return np.array(
            [aligned_probabilities(member, rows, self.classes_).T for member in members.values()], np.float32, order="C"
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): each class's share of the weighted vote."""
        check_is_fitted(self, "weights_")
        chances = self._chances(self.members_, checked_rows(self, X, reset=False))
        return Combiner(self.weights_, self.votes).probabilities(chances, "share")

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

"""EVEN as a scikit-learn classifier and regressor: any estimators, combined by evolved weights."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted

from evoensemble.data.cv import Fold, Splitter
from evoensemble.data.duplicates import group_copies
from evoensemble.data.positive_class import default_positive
from evoensemble.data.schema import Schema
from evoensemble.data.sources import NO_COLUMN
from evoensemble.data.targets import Classes, Numbers
from evoensemble.data.weights import part_of, relative
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import Ballots, Combiner
from evoensemble.ensemble.conformal import Calibration, Predicted
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.estimators.even_columns import ColumnSummary, without_identifiers
from evoensemble.estimators.even_members import FittedMember, TrainingData, fit_members, with_preprocessing
from evoensemble.estimators.even_screening import inferred_structure, misleading_rows, restating_columns
from evoensemble.estimators.importances import Importances
from evoensemble.estimators.inputs import (
    checked_groups,
    checked_numbers,
    checked_rows,
    checked_times,
    encoded_labels,
    seed_of,
)
from evoensemble.estimators.row_weights import Counted, counted
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.permutation_importance import importances
from evoensemble.members.sklearn.fitting import aligned_probabilities, warn_if_unweighted
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import Metric
from evoensemble.reporting.progress import progress_bar
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.regression.kind import Regression
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

DEFAULT_FOLDS = 5


class EvenEstimator(Importances, BaseEstimator):
    """What `EvenClassifier` and `EvenRegressor` share. They say how `y` is encoded, and how members are asked."""

    _kind: ClassVar[type[TableKind]]

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = DEFAULT_FOLDS,
        metric: Any = "rmse",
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
        self.metric = metric
        self.population = population
        self.generations = generations
        self.threshold = threshold
        self.settings = settings
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None) -> Self:
        """Train the members, and evolve their weights on predictions for rows that they did not learn from.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
        y : array of shape (rows,)
        groups : array of shape (rows,), optional
            Rows of one group stay in one fold, as the copies of a row always do. A splitter in `cv` is given them.
        sample_weight : array of shape (rows,), optional
            It reaches the fitness, and each member that takes it. A row with 0 is left out altogether.
        times : array of shape (rows,), optional
            Dates or numbers. With a number for `cv`, each fold is then predicted from earlier rows alone.
            If neither `groups` nor `times` is given, they are looked for among the columns. "none" turns that off.
        """
        metric, options = self._checked_parameters()
        seed = seed_of(self.random_state)
        rows = checked_rows(self, X, reset=True)
        given = self._screened(counted(self, rows, y, None if _is_none(groups) else groups, sample_weight))
        data = TrainingData(given.rows, self._checked_target(given.rows, given.y), relative(given.weights))

        class_count = len(np.unique(data.y)) if is_classifier(self) else 0
        metric.check_applicable(None if self._is_prefit else class_count, is_weighted=given.weights is not None)

        estimators, schema = self._prepared(data, target=str(getattr(y, "name", None) or ""))
        self._columns = getattr(rows, "columns", None)
        self._summary = ColumnSummary(data.rows, schema)
        values = self._summary.values(data.rows)
        splitter = self._splitter(data, values, groups=groups, times=times, kept=given.kept)
        folds = [] if self._is_prefit else self._folds(splitter, given, data.y, seed)

        self._members = self._fit_on_all_rows(estimators, data, seed)
        self.members_ = {member.name: member.estimator for member in self._members}
        labels, spread = self._encode(data.y)
        held, outputs = self._held_out_outputs(estimators, data, folds, seed)
        selection = TableSelection(
            Predictions(tuple(self.members_), outputs, held),
            outputs,
            labels[held],
            self._for_target(metric, labels, given.weights),
            ballots=self._ballots,
            seed=seed,
            row_weights=part_of(given.weights, held),
            splitter=_splitter_of_held_rows(splitter, held),
        )
        self._evolve_weights(selection, options, spread)
        self._calibrate(selection, options, values.iloc[held])
        self._keep(LabelledRows(pd.DataFrame(data.rows), labels, given.weights), seed)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters = super().get_params(deep)
        if deep:
            for name, member in self._named().items():
                inner = member.get_params() if hasattr(member, "get_params") else {}
                parameters[name] = member
                parameters |= {f"{name}__{key}": value for key, value in inner.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        self.estimators = parameters.pop("estimators", self.estimators)
        if self._named().keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, member)) for name, member in self.estimators]
        return super().set_params(**parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    @abstractmethod
    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        """(rows,) as the members are to get it."""

    @abstractmethod
    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        """Each row's label, and the target's spread. The members are fitted by then."""

    @abstractmethod
    def _for_target(self, metric: Metric, labels: np.ndarray, weights: np.ndarray | None) -> Metric:
        """Ready to score these encoded labels."""

    @abstractmethod
    def _is_fitted(self, member: Any) -> bool: ...

    @abstractmethod
    def _outputs(self, members: Sequence[FittedMember], rows: Any) -> np.ndarray:
        """(members, outputs, rows)"""

    @abstractmethod
    def _combined(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, outputs) probabilities, or the standardised prediction."""

    def _calibrate(self, selection: TableSelection, options: dict[str, Any], values: pd.DataFrame) -> None:
        """Once the weights are evolved. `values` are the columns of the rows of `selection`."""

    @property
    def _ballots(self) -> Ballots:
        return "auto"

    @property
    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    @property
    def _makes_own_folds(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _named(self) -> dict[str, Any]:
        try:
            return dict(self.estimators)
        except (TypeError, ValueError):  # `fit` says so; getting and setting parameters must never fail
            return {}

    def _checked_parameters(self) -> tuple[Metric, dict[str, Any]]:
        """The metric, and the options of the algorithm `even`."""
        check = Checker()
        if not self._named() or len(self._named()) < len(self.estimators):
            check.add("estimators", f"it should be a list of (name, {self._kind.learner}) pairs, with different names.")
        if isinstance(self.cv, Integral) and int(self.cv) < 2:
            check.add("cv", "it should be at least 2 folds, a splitter, or 'prefit'.")
        check.values({"votes": self._ballots}, {"votes": Ballots}, "")
        given = {"population": self.population, "generations": self.generations, "threshold": self.threshold}
        options = check.options(even, given | (self.settings or {}), "", ours=True)
        metric = self._kind().read_metric(check, self.metric, "metric")
        check.finish()
        return metric, options

    def _prefit(self) -> dict[str, Any]:
        for name, member in self._named().items():
            if not self._is_fitted(member):
                raise UserError(
                    f"cv='prefit', but {name} is not fitted. Fit it; wrap it in FrozenEstimator to survive cloning."
                )
        return self._named()

    def _screened(self, given: Counted) -> Counted:
        """Less the rows that would mislead a fit."""
        return given

    def _labels(self, y: np.ndarray) -> np.ndarray:
        """(rows,) integers for classes, and floats for a numeric target."""
        return np.unique(y, return_inverse=True)[1] if is_classifier(self) else y

    def _prepared(self, data: TrainingData, target: str) -> tuple[dict[str, Any], Schema | None]:
        """As `with_preprocessing` gives them."""
        if self._is_prefit:
            return self._prefit(), None
        restating = restating_columns(data.rows, self._labels(data.y), target)
        return with_preprocessing(self._named(), data.rows, restating)

    def _splitter(
        self, data: TrainingData, values: pd.DataFrame, *, groups: Any, times: Any, kept: np.ndarray
    ) -> Splitter:
        """`groups` and `times` are as `fit` got them, for rows of which `data` holds those that are `kept`."""
        labels = self._labels(data.y)
        to_infer = [role for role, given in {"group": groups, "time": times}.items() if given is None]
        groups = None if _is_none(groups) else checked_groups(groups, kept)
        times = None if _is_none(times) else checked_times(times, kept)
        if self._makes_own_folds and groups is None and times is None:
            groups, times = inferred_structure(data.rows, labels, to_infer)
        return Splitter.for_labels(labels, group_copies(without_identifiers(values), labels, groups, times), times)

    def _folds(self, splitter: Splitter, given: Counted, y: np.ndarray, seed: int) -> list[Fold]:
        if self._makes_own_folds:
            return splitter.folds(int(self.cv or DEFAULT_FOLDS), stream(seed, "folds"))
        if isinstance(self.cv, Iterable | PredefinedSplit) and not given.kept.all():
            # These count the rows as they were given, with those of weight 0.
            positions = given.kept.cumsum() - 1
            folds = [Fold(*(positions[part][given.kept[part]] for part in fold)) for fold in check_cv(self.cv).split()]
            return [fold for fold in folds if len(fold.test)]
        cv = check_cv(self.cv, y, classifier=is_classifier(self))
        return [Fold(train, test) for train, test in cv.split(given.rows, y, given.groups)]

    def _fit_on_all_rows(self, estimators: dict[str, Any], data: TrainingData, seed: int) -> list[FittedMember]:
        if self._is_prefit:
            return [FittedMember.prefit(name, estimator, data) for name, estimator in estimators.items()]
        if data.weights is not None:
            warn_if_unweighted(estimators)
        [members] = fit_members(estimators, data, [np.arange(len(data.y))], seed=seed, n_jobs=self.n_jobs)
        return members

    def _held_out_outputs(
        self, estimators: dict[str, Any], data: TrainingData, folds: list[Fold], seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that members did not learn from, and (members, outputs, rows) for those."""
        if self._is_prefit:
            return np.arange(len(data.y)), self._outputs(self._members, data.rows)
        outputs = []
        with progress_bar("Training", self.verbose) as progress:
            fits = fit_members(estimators, data, [fold.train for fold in folds], seed=seed, n_jobs=self.n_jobs)
            for fold, members in zip(folds, fits, strict=True):
                outputs.append(self._outputs(members, _safe_indexing(data.rows, fold.test)))
                progress(len(outputs), len(folds))
        return np.concatenate([fold.test for fold in folds]), np.concatenate(outputs, axis=2)

    def _evolve_weights(self, selection: TableSelection, options: dict[str, Any], spread: float) -> None:
        start = getattr(self, "_population", None) if self.warm_start else None
        if start is not None and start.shape[1] != len(selection):
            raise UserError("warm_start needs the same number of estimators as the last fit. Turn it off for this one.")
        choice = even(selection, start, **options)
        self.weights_ = np.asarray(choice.weights, np.float64)
        self._population = choice.details["population"]
        fitness = selection.scorer.metric.direction(spread) * choice.details["progress"]
        self.history_ = pd.DataFrame(fitness, columns=["best_fitness", "mean_fitness"])
        self.history_.insert(0, "generation", self.history_.index + 1)

    def _new_rows(self, X: Any) -> Any:
        """`X` with its columns in the order of the fit, and a warning for each that has drifted."""
        check_is_fitted(self, "weights_")
        rows = checked_rows(self, X, reset=False)
        # scikit-learn checks the order of columns only if their names are text, and reads others by position.
        if self._columns is not None and set(getattr(rows, "columns", ())) == set(self._columns):
            rows = rows[self._columns]
        self._summary.warn_of_drift(self._summary.values(rows))
        return rows

    def _shuffle(self, sample: LabelledRows, seed: int) -> pd.DataFrame:
        columns = [cells for _, cells in sample.values.items()]

        def predict(sources: np.ndarray) -> np.ndarray:
            """`sources` (rows, columns) are the rows of the sample from which each cell is taken."""
            taken = (cells.iloc[rows].reset_index(drop=True) for cells, rows in zip(columns, sources.T, strict=True))
            frame = pd.concat(taken, axis=1)
            return self._combined(self._outputs(self._members, frame.to_numpy() if self._columns is None else frame))

        return importances(predict, len(columns), sample.labels, sample.weights, seed)


class EvenClassifier(ClassifierMixin, EvenEstimator):
    """A vote of any classifiers, with weights evolved on predictions for rows that they did not learn from.

    Each classifier gets `X` as it is. Only one that cannot take its text, dates or missing values, as its tags and
    its structure tell, gets them imputed or encoded.

    Parameters
    ----------
    estimators : list of (str, classifier)
        `set_params(name__parameter=...)` reaches each.
    cv : int, scikit-learn splitter or "prefit"
        A number of folds, which heed `groups`, `times` and the copies of a row, or a splitter, which is used as it is.
        "prefit" is for classifiers that are already fitted, and `fit` must then be given other rows than they were.
        So it must for a `FrozenEstimator`, which is never fitted again.
    votes : {"hard", "probabilities"}
    metric : str, callable, scorer or dict
        The fitness, in any of the forms that `EvolvedEnsembleClassifier` takes.
    class_weight : dict or "balanced", optional
        Factors on the weights of each class's rows.
    population, generations, threshold : int, int, float
        As for the algorithm `even`.
    settings : dict, optional
        Any of its other options.
    warm_start : bool
        Start from the last fit's population, so that the weights follow a changing domain.
    n_jobs : int, optional
        Classifiers that are trained at once.
    verbose : bool
        Whether to show a progress bar.
    random_state : int or generator, optional

    Attributes
    ----------
    members_ : dict
        The fitted classifiers by name.
    weights_ : ndarray of shape (members,)
        From 0 to 1.
    history_ : DataFrame
        The best and mean fitness of each generation.
    """

    _kind = Classification

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = DEFAULT_FOLDS,
        votes: Ballots = "hard",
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
        """(rows, classes): each class's share of the weighted vote."""
        rows = self._new_rows(X)
        return self._combined(self._outputs(self._members, rows))

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) the class with the largest share."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    @property
    def _ballots(self) -> Ballots:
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
        return metric.with_class_labels(self.classes_).for_target(Classes(names), positive)

    def _is_fitted(self, member: Any) -> bool:
        return hasattr(member, "classes_")

    def _outputs(self, members: Sequence[FittedMember], rows: Any) -> np.ndarray:
        probabilities = partial(aligned_probabilities, classes=self.classes_)
        return np.array([member.predict(rows, probabilities).T for member in members], np.float32, order="C")

    def _combined(self, outputs: np.ndarray) -> np.ndarray:
        return Combiner(self.weights_, self.votes).probabilities(outputs, "share")


class EvenRegressor(RegressorMixin, EvenEstimator):
    """A weighted mean of any regressors: `EvenClassifier` without `votes` and `class_weight`.

    Its built-in metrics are "rmse", "mae" and "r2". Each regressor gets `y` in its own units. If no value of `y` is
    negative, no prediction or bound is.
    """

    _kind = Regression

    def predict(self, X: Any) -> np.ndarray:
        """(rows,) in the target's units."""
        rows = self._new_rows(X)
        return self._units.decode(self._combined(self._outputs(self._members, rows))[:, 0])

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2) lower and upper bounds, which hold the true value for about that share of new rows."""
        rows = self._new_rows(X)
        predicted = Predicted.of(self._outputs(self._members, rows), Combiner(self.weights_), "average")
        columns = self._summary.codes(self._summary.values(rows))
        return self._units.decode(self._units.floored(self._calibration.bounds(predicted, columns, coverage)))

    def _screened(self, given: Counted) -> Counted:
        y = checked_numbers(self, given.rows, given.y)
        is_misleading = misleading_rows(given.rows, y, positions=np.flatnonzero(given.kept))
        given = given._replace(y=y)
        return given.without(is_misleading) if is_misleading.any() else given

    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        for name, member in self._named().items():
            if hasattr(member, "__sklearn_tags__") and is_classifier(member):
                raise UserError(f"The estimator {name} is a classifier. Give regressors, or use EvenClassifier.")
        numbers = checked_numbers(self, rows, y)
        self._units = Numbers.fit(numbers)
        return numbers

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        return self._units.encode(y), self._units.spread

    def _for_target(self, metric: Metric, labels: np.ndarray, weights: np.ndarray | None) -> Metric:
        return metric.for_target(self._units)

    def _is_fitted(self, member: Any) -> bool:
        try:
            check_is_fitted(member)
        except NotFittedError:
            return False
        return True

    def _outputs(self, members: Sequence[FittedMember], rows: Any) -> np.ndarray:
        predictions = np.array([member.predict(rows, _finite_predictions) for member in members])
        return self._units.encode(predictions)[:, None].astype(np.float32)

    def _combined(self, outputs: np.ndarray) -> np.ndarray:
        return self._units.floored(Combiner(self.weights_).probabilities(outputs, "average"))

    def _calibrate(self, selection: TableSelection, options: dict[str, Any], values: pd.DataFrame) -> None:
        once: dict[str, Any] = options | {"repeats": 1}

        def choose(part: TableSelection) -> Combiner:
            return Combiner(np.asarray(even(part, **once).weights))

        columns = self._summary.codes(values)
        self._calibration = Calibration.fit(selection, Combiner(self.weights_), choose, columns, self._summary.levels)


def _is_none(given: Any) -> bool:
    """Whether `groups` or `times` is the word that turns their inference off."""
    return isinstance(given, str) and given == NO_COLUMN


def _splitter_of_held_rows(splitter: Splitter, held: np.ndarray) -> Splitter:
    """A splitter in `cv` may hold a row out several times, and its repeats must then stay together."""
    if len(np.unique(held)) < len(held):
        splitter = Splitter(splitter.strata, groups=splitter.units, times=splitter.times)
    return splitter.subset(held)


def _finite_predictions(member: Any, rows: Any) -> np.ndarray:
    predictions = np.asarray(member.predict(rows), np.float64).reshape(len(rows))
    if not np.isfinite(predictions).all():
        raise ValueError("it predicted NaN or an infinity")
    return predictions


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

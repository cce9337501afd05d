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
from evoensemble.data.targets import ClassificationTarget, RegressionTarget
from evoensemble.data.weights import part_of, relative
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import BallotKind, Combiner
from evoensemble.ensemble.intervals.conformal import Calibration, Predicted
from evoensemble.ensemble.intervals.sets import SetCalibration
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.estimators.even.columns import (
    ColumnSummary,
    inferred_structure,
    misleading_rows,
    restating_columns,
    without_identifiers,
)
from evoensemble.estimators.even.members import FittedMember, TrainingData, fit_members, with_preprocessing
from evoensemble.estimators.importances import ImportancesMixin
from evoensemble.estimators.inputs import (
    KeptRows,
    checked_groups,
    checked_numbers,
    checked_rows,
    checked_times,
    encoded_labels,
    is_turned_off,
    roles_to_infer,
    seed_of,
    weighted_rows,
)
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.permutation_importance import importances
from evoensemble.members.sklearn.fitting import aligned_probabilities, warn_if_unweighted
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import Metric
from evoensemble.reporting.progress import show_stages
from evoensemble.tasks.tables.kinds import Classification, Regression, TableKind
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

DEFAULT_FOLDS = 5
SET_GENERATIONS = 50
"""The most that weights are evolved for to calibrate prediction sets. Poorer weights only make the sets larger."""


class EvenEstimator(ImportancesMixin, BaseEstimator):
    """What `EvenClassifier` and `EvenRegressor` share.

    They document the parameters, and say how `y` is encoded and how members predict. The constructor is the
    regressor's, to which the classifier adds.
    """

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
        """Train the members, and evolve their weights on predictions for rows that they were not trained on.

        If neither `groups` nor `times` is given, each is inferred where `X` shows it. A warning names all that is
        inferred or left out.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            A data frame may be of pandas, polars or Arrow, and may hold text, dates and missing values.
        y : array-like of shape (n_samples,)
            The classes, or the values of a numeric target.
        groups : array-like of shape (n_samples,) or "none", default=None
            Rows of one group stay in one fold, as the copies of a row always do. A splitter in `cv` is given them.
            "none" infers none.
        sample_weight : array-like of shape (n_samples,), default=None
            It reaches the fitness, and each member that takes it. A row with 0 is left out altogether.
        times : array-like of shape (n_samples,) or "none", default=None
            Dates or numbers. With a number for `cv`, each fold is then predicted from earlier rows alone.
            "none" infers none.

        Returns
        -------
        self
            The fitted estimator.
        """
        metric, options = self._checked_parameters()
        seed = seed_of(self.random_state)

        # Settle which rows count.
        rows = checked_rows(self, X, reset=True)
        given_groups = None if is_turned_off(groups) else groups
        given = self._screened(weighted_rows(self, rows, y, sample_weight=sample_weight, groups=given_groups))
        data = TrainingData(given.rows, self._checked_target(given.rows, given.y), relative(given.weights))
        class_count = len(np.unique(data.y)) if is_classifier(self) else 0
        # Fitted members may know more classes than `y` holds.
        metric.check_applicable(None if self._is_prefit else class_count, is_weighted=given.weights is not None)

        # Settle how each member gets the columns, and the folds.
        estimators, schema = self._prepared(data, target=str(getattr(y, "name", None) or ""))
        self._columns = getattr(rows, "columns", None)
        self._summary = ColumnSummary(data.rows, schema)
        values = self._summary.values(data.rows)
        splitter = self._splitter(data, values, groups=groups, times=times, kept=given.kept)
        self._summary.mark_time_columns(data.rows, values, splitter.times)
        folds = [] if self._is_prefit else self._folds(splitter, given, data.y, seed)

        # Train the members: on all rows to predict with, and on each fold to be weighed.
        self._members = self._fit_on_all_rows(estimators, data, seed)
        self.members_ = {member.name: member.estimator for member in self._members}
        labels, spread = self._encode(data.y)
        held_out, outputs = self._held_out_outputs(estimators, data, folds, seed)

        selection = TableSelection(
            Predictions(tuple(self.members_), outputs, held_out),
            outputs,
            labels[held_out],
            self._for_target(metric, labels, given.weights),
            ballots=self._ballots,
            seed=seed,
            row_weights=part_of(given.weights, held_out),
            splitter=_splitter_of_held_out(splitter, held_out),
        )
        self._evolve_weights(selection, options, spread)
        self._calibrate(selection, options, values.iloc[held_out])
        self._defer_importances(LabelledRows(pd.DataFrame(data.rows), labels, given.weights), seed)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add each member as `name`, and its parameters as `name__parameter`.

        Returns
        -------
        dict
            The values by name.
        """
        parameters = super().get_params(deep)
        if deep:
            for name, member in self._estimators_by_name().items():
                inner = member.get_params() if hasattr(member, "get_params") else {}
                parameters[name] = member
                parameters |= {f"{name}__{key}": value for key, value in inner.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **parameters
            Any of those that `get_params` lists. A member's name replaces that member.

        Returns
        -------
        self
        """
        self.estimators = parameters.pop("estimators", self.estimators)
        if self._estimators_by_name().keys() & parameters.keys():
            self.estimators = [(name, parameters.pop(name, member)) for name, member in self.estimators]
        return super().set_params(**parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    @abstractmethod
    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        """(rows,) `y`, as the members are to get it."""

    @abstractmethod
    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        """Each row's label, and the target's spread. The members are fitted by then."""

    @abstractmethod
    def _for_target(self, metric: Metric, labels: np.ndarray, weights: np.ndarray | None) -> Metric:
        """The `metric`, ready to score these encoded labels."""

    @abstractmethod
    def _is_fitted(self, member: Any) -> bool:
        """Whether a member can serve under `cv="prefit"`."""

    @abstractmethod
    def _outputs(self, members: Sequence[FittedMember], rows: Any) -> np.ndarray:
        """(members, outputs, rows) probabilities, or standardised predictions."""

    @abstractmethod
    def _combined(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, outputs) probabilities, or the standardised prediction."""

    @abstractmethod
    def _calibrate(self, selection: TableSelection, options: dict[str, Any], values: pd.DataFrame) -> None:
        """Fit prediction intervals or sets, once the weights are evolved. `values` are the held-out rows' columns."""

    @property
    def _ballots(self) -> BallotKind:
        return "auto"

    @property
    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    @property
    def _makes_own_folds(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _estimators_by_name(self) -> dict[str, Any]:
        try:
            return dict(self.estimators)
        except (TypeError, ValueError):  # `fit` says so; getting and setting parameters must never fail
            return {}

    def _checked_parameters(self) -> tuple[Metric, dict[str, Any]]:
        """The metric, and the options of the algorithm `even`."""
        check = Checker()
        by_name = self._estimators_by_name()
        if not by_name or len(by_name) < len(self.estimators):
            check.add("estimators", f"it should be a list of (name, {self._kind.learner}) pairs, with different names.")
        if isinstance(self.cv, Integral) and int(self.cv) < 2:
            check.add("cv", "it should be at least 2 folds, a splitter, or 'prefit'.")
        check.values({"votes": self._ballots}, {"votes": BallotKind}, "")
        given = {"population": self.population, "generations": self.generations, "threshold": self.threshold}
        options = check.options(even, given | (self.settings or {}), "", ours=True)
        metric = self._kind().read_metric(check, self.metric, "metric")
        check.finish()
        return metric, options

    def _checked_prefit_members(self) -> dict[str, Any]:
        for name, member in self._estimators_by_name().items():
            if not self._is_fitted(member):
                raise UserError(
                    f"cv='prefit', but {name} is not fitted. Fit it; wrap it in FrozenEstimator to survive cloning."
                )
        return self._estimators_by_name()

    def _screened(self, given: KeptRows) -> KeptRows:
        """Less the rows that would mislead a fit."""
        return given

    def _labels(self, y: np.ndarray) -> np.ndarray:
        """(rows,) integers for classes, and floats for a numeric target."""
        return np.unique(y, return_inverse=True)[1] if is_classifier(self) else y

    def _prepared(self, data: TrainingData, target: str) -> tuple[dict[str, Any], Schema | None]:
        """The members behind the steps that they need, and the schema by which any of those encode the columns."""
        if self._is_prefit:
            return self._checked_prefit_members(), None
        restating = restating_columns(data.rows, self._labels(data.y), target)
        return with_preprocessing(self._estimators_by_name(), data.rows, restating)

    def _splitter(
        self, data: TrainingData, values: pd.DataFrame, *, groups: Any, times: Any, kept: np.ndarray
    ) -> Splitter:
        """`groups` and `times` are as `fit` got them, for rows of which `data` holds those that are `kept`."""
        labels = self._labels(data.y)
        roles = roles_to_infer(groups, times)
        groups = checked_groups(groups, kept)
        times = checked_times(times, kept)
        if self._makes_own_folds and groups is None and times is None:
            groups, times = inferred_structure(data.rows, labels, roles)
        groups = group_copies(without_identifiers(values), labels, groups, times)
        return Splitter.for_labels(labels, groups, times)

    def _folds(self, splitter: Splitter, given: KeptRows, y: np.ndarray, seed: int) -> list[Fold]:
        if self._makes_own_folds:
            return splitter.folds(int(self.cv or DEFAULT_FOLDS), stream(seed, "folds"))
        if isinstance(self.cv, Iterable | PredefinedSplit) and not given.kept.all():
            return _folds_of_kept_rows(self.cv, given.kept)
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
        """The positions of the rows that members were not trained on, and (members, outputs, rows) for those."""
        if self._is_prefit:
            return np.arange(len(data.y)), self._outputs(self._members, data.rows)
        outputs = []
        with show_stages("Training", is_silent=not self.verbose, says_done=True) as progress:
            fits = fit_members(estimators, data, [fold.train for fold in folds], seed=seed, n_jobs=self.n_jobs)
            for fold, members in zip(folds, fits, strict=True):
                outputs.append(self._outputs(members, _safe_indexing(data.rows, fold.test)))
                progress(len(outputs), len(folds))
        return np.concatenate([fold.test for fold in folds]), np.concatenate(outputs, axis=2)

    def _evolve_weights(self, selection: TableSelection, options: dict[str, Any], spread: float) -> None:
        """Run EVEN. The target's `spread` brings the fitness back to its units."""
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

    def _compute_importances(self, sample: LabelledRows, seed: int) -> pd.DataFrame:
        columns = [cells for _, cells in sample.values.items()]

        def predict(source_rows: np.ndarray) -> np.ndarray:
            """`source_rows` (rows, columns) are the rows of the sample from which each cell is taken."""
            taken = [cells.iloc[rows] for cells, rows in zip(columns, source_rows.T, strict=True)]
            frame = pd.concat([cells.reset_index(drop=True) for cells in taken], axis=1)
            rows = frame.to_numpy() if self._columns is None else frame
            return self._combined(self._outputs(self._members, rows))

        return importances(predict, sample, columns=len(columns), seed=seed)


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
        A number of folds, which heed `groups`, `times` and the copies of a row, or a splitter, which is used as it is.
        "prefit" is for members that are fitted already. They are not fitted again, and nor is a `FrozenEstimator`, so
        `fit` must be given other rows than they were trained on.
    votes : {"hard", "probabilities"}, default="hard"
        Whether a member votes for one class, or with its probabilities.
    metric : str, callable or dict, default="accuracy"
        The fitness of a set of weights. Give a built-in name, such as "roc_auc"; a scikit-learn
        scorer or its name; or your own function `(y_true, y_pred, sample_weight=None)`, of which higher is better.
        A dict has one of those as `name`, and may set `greater_is_better` and `response` ("label" or "proba").
    class_weight : dict or "balanced", default=None
        Factors on the weights of each class's rows. "balanced" makes all classes count equally.
    population : int, default=128
        The number of sets of weights in each generation.
    generations : int, default=1000
        How long the search runs.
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
        A number of folds, which heed `groups`, `times` and the copies of a row, or a splitter, which is used as it is.
        "prefit" is for members that are fitted already. They are not fitted again, and nor is a `FrozenEstimator`, so
        `fit` must be given other rows than they were trained on.
    metric : str, callable or dict, default="rmse"
        The fitness of a set of weights. Give a built-in name, such as "mae" or "r2"; a scikit-learn
        scorer or its name; or your own function `(y_true, y_pred, sample_weight=None)`, of which higher is better.
        A dict has one of those as `name`, and may set `greater_is_better` and `response` ("label" or "proba").
    population : int, default=128
        The number of sets of weights in each generation.
    generations : int, default=1000
        How long the search runs.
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


def _folds_of_kept_rows(cv: Any, kept: np.ndarray) -> list[Fold]:
    """Fixed folds count the rows as they were given. These count only those that are `kept`, a mask over them."""
    new_positions = kept.cumsum() - 1
    folds = []
    for train, test in check_cv(cv).split():
        fold = Fold(new_positions[train][kept[train]], new_positions[test][kept[test]])
        if len(fold.test):
            folds.append(fold)
    return folds


def _splitter_of_held_out(splitter: Splitter, held_out: np.ndarray) -> Splitter:
    """A splitter in `cv` may hold a row out several times, and its repeats must then stay together."""
    if len(np.unique(held_out)) < len(held_out):
        splitter = Splitter(splitter.strata, groups=splitter.units, times=splitter.times)
    return splitter.subset(held_out)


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

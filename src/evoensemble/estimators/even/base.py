"""The fit that EVEN's classifier and regressor share: train any estimators, and evolve their weights."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted

from evoensemble.data.cv import Fold, Splitter
from evoensemble.data.duplicates import group_copies
from evoensemble.data.schema import Schema
from evoensemble.data.weights import part_of, relative
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import BallotKind
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.estimators.even.columns import (
    ColumnSummary,
    inferred_structure,
    restating_columns,
    without_identifiers,
)
from evoensemble.estimators.even.members import FittedMember, TrainingData, fit_members, with_preprocessing
from evoensemble.estimators.importances import ImportancesMixin
from evoensemble.estimators.inputs import (
    KeptRows,
    checked_groups,
    checked_rows,
    checked_times,
    is_turned_off,
    roles_to_infer,
    seed_of,
    weighted_rows,
)
from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.permutation_importance import importances
from evoensemble.members.sklearn.fitting import warn_if_unweighted
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import Metric
from evoensemble.reporting.progress import show_stages
from evoensemble.tasks.tables.kinds import TableKind
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

DEFAULT_FOLDS = 5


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
            Rows of one group stay in one fold, as duplicate rows always do. A splitter in `cv` is given them.
            "none" infers none.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights the fitness, and is passed to each member that takes it. A row with 0 is left out altogether.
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

        # Check the rows, and leave out those with no weight and those that would mislead.
        rows = checked_rows(self, X, reset=True)
        given_groups = None if is_turned_off(groups) else groups
        given = self._screened(weighted_rows(self, rows, y, sample_weight=sample_weight, groups=given_groups))
        data = TrainingData(given.rows, self._checked_target(given.rows, given.y), relative(given.weights))
        class_count = len(np.unique(data.y)) if is_classifier(self) else 0
        # Fitted members may know more classes than `y` holds.
        metric.check_applicable(None if self._is_prefit else class_count, is_weighted=given.weights is not None)

        # Decide on each member's preprocessing, and on the folds.
        estimators, schema = self._prepared(data, target=str(getattr(y, "name", None) or ""))
        self._columns = getattr(rows, "columns", None)
        self._summary = ColumnSummary(data.rows, schema)
        values = self._summary.values(data.rows)
        splitter = self._splitter(data, values, groups=groups, times=times, kept=given.kept)
        self._summary.mark_time_columns(data.rows, values, splitter.times)
        folds = [] if self._is_prefit else self._folds(splitter, given, data.y, seed)

        # Train the members: on all rows to predict with, and on each fold for the out-of-fold predictions.
        self._members = self._fit_on_all_rows(estimators, data, seed)
        self.members_ = {member.name: member.estimator for member in self._members}
        labels, spread = self._encode(data.y)
        held_out, outputs = self._held_out_outputs(estimators, data, folds, seed)

        # Evolve the weights on those predictions.
        selection = TableSelection(
            members=Predictions(tuple(self.members_), outputs, held_out),
            outputs=outputs,
            labels=labels[held_out],
            metric=self._for_target(metric, labels, given.weights),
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
        """(rows,) encoded labels, and the target's standard deviation. It is called once the members are fitted."""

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
        """What each member votes with."""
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
        """Leave out the rows that would mislead a fit. Only the regressor finds any."""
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
        all_rows = np.arange(len(data.y))
        [members] = fit_members(estimators, data, [all_rows], seed=seed, n_jobs=self.n_jobs)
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

"""Evolved networks as a scikit-learn classifier and regressor."""

from abc import abstractmethod
from functools import partialmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from evoensemble.config.recipes import Recipe, single_recipe
from evoensemble.data.dataset import Dataset
from evoensemble.data.frames import numbered
from evoensemble.data.sources import Kind
from evoensemble.estimators.datasets import dataset_of
from evoensemble.estimators.importances import Importances
from evoensemble.estimators.inputs import (
    checked_numbers,
    checked_rows,
    encoded_labels,
    seed_of,
)
from evoensemble.estimators.row_weights import class_weight_setting, counted
from evoensemble.evaluation.explanation import Explanation, column_importances
from evoensemble.evaluation.labelled import LabelledRows, from_python
from evoensemble.evaluation.scorecard import Scorecard, evaluate
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.run import fit
from evoensemble.fit.training import FitConfig
from evoensemble.metrics.base import Metric
from evoensemble.metrics.custom import resolve_metric
from evoensemble.reporting.progress import progress_bar
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.regression.kind import Regression
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike
from evoensemble.utils.plugins import find


class EvolvedEnsemble(Importances, BaseEstimator):
    """Evolves a population of members, and keeps the ensemble of them that an algorithm chooses.

    `X` may be an array, or a data frame with text, dates and missing values. Whatever is left at None is the preset's.

    Parameters
    ----------
    preset : "accurate" (trees, networks and more), "compact" (a few small NEAT networks) or "classic" (Horn et al.).
    effort : multiplies the preset's work. 0.1 gives a first look in seconds.
    population, generations : the size of the evolution.
    fitness, ensembling : a name, `module:function`, or a dictionary with `name` and options.
    metric : what the ensemble is chosen on. A built-in name, a scikit-learn scorer or its name, a function
        `(y_true, y_pred, sample_weight=None)`, or a dictionary with `name`, `greater_is_better` and `response`.
    class_weight : for a classifier, a mapping from classes to factors on their rows' weights, or "balanced".
    threshold : the positive class is predicted from this probability up. "tuned" is the best for `metric`.
    pos_label : the positive one of two classes. By default it is 1, true or yes, or else the rarer class.
    scorecard : whether `fit` makes `scorecard_`, which fits four baselines and, on a small table, new ensembles.
    validation : the fraction of rows that is kept from evolution to choose the ensemble on.
    settings : any other settings of evolution, as in a study's config.
    types : kinds of columns by name, as in a study. `ignore` leaves one out, and any other kind keeps it in.
    start : NEAT networks from `from_neat` to start from. `X` then reaches them unscaled.
    n_jobs : threads. The result does not depend on it.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    members_, weights_ : the chosen members, and their weights in the vote.
    feature_importances_, feature_importances_std_ : each column's permutation importance, and its standard error.
    scorecard_ : figures from rows that the members did not learn from, beside the baselines. Print it.
    threshold_ : the one that a classifier's `predict` uses, or None for the most probable class.
    pos_label_ : the positive class, or None unless there are two.
    history_ : a data frame with a row for each generation.

    Examples
    --------
    >>> model = EvolvedEnsembleClassifier(random_state=0).fit(X, y)  # doctest: +SKIP
    >>> model.save("model.npz")  # doctest: +SKIP
    """

    _kind: ClassVar[type[TableKind]]
    # A regressor has neither.
    threshold: float | str | None = None
    pos_label: Any = None
    classes_: np.ndarray
    _model: Any

    def __init__(
        self,
        preset: str = "accurate",
        *,
        effort: float = 1.0,
        population: int | None = None,
        generations: int | None = None,
        fitness: str | dict[str, Any] | None = None,
        ensembling: str | dict[str, Any] | None = None,
        metric: Any = "accuracy",
        validation: float = 0.0,
        settings: dict[str, Any] | None = None,
        types: dict[str | int, Kind] | None = None,
        start: Any = None,
        scorecard: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.preset = preset
        self.effort = effort
        self.population = population
        self.generations = generations
        self.fitness = fitness
        self.ensembling = ensembling
        self.metric = metric
        self.validation = validation
        self.settings = settings
        self.types = types
        self.start = start
        self.scorecard = scorecard
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _recipe(self) -> Recipe:
        if self.start is not None and not hasattr(self.start, "__len__"):
            raise UserError(
                "start: it takes the NEAT networks that `from_neat` gives, and a finished model cannot be evolved "
                "further. Leave it out."
            )
        population = max(2, len(self.start)) if self.population is None and self.start else self.population
        sizes = {"population": population, "generations": self.generations, "effort": self.effort}
        settings = {name: size for name, size in sizes.items() if size is not None} | (self.settings or {})
        if class_weight := class_weight_setting(getattr(self, "class_weight", None)):
            settings["class_weight"] = class_weight
        recipe = single_recipe(self._kind(), self.preset, self.fitness, self.ensembling, self.metric, settings)
        if self.start is not None and find(recipe.methods[0].search).genome != "neat":
            raise UserError("start: these are NEAT networks, and the preset evolves others. Set preset='classic'.")
        if not isinstance(self.validation, int | float) or not 0 <= self.validation < 1:
            raise UserError(f"validation: {self.validation!r} is not valid. It should be a fraction from 0 to below 1.")
        return recipe

    def _metric(self) -> Metric:
        """A classifier's needs `classes_`."""
        metric = resolve_metric(self.metric, self._kind.name)
        return metric.with_class_labels(self.classes_) if hasattr(self, "classes_") else metric

    @abstractmethod
    def _labels(self, rows: Any, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        """Each row's label as a `Dataset` holds it, and the names of the classes, if any."""

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None) -> Self:
        """Evolve the ensemble.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
        y : array of shape (rows,)
        groups : array of shape (rows,), optional
            Rows of one group, such as a patient's, stay on one side wherever rows are held out.
        sample_weight : array of shape (rows,), optional
            How much each row counts. Only ratios matter, and a row with 0 is left out altogether.
        times : array of shape (rows,), optional
            Dates or numbers. Held-out rows are then the latest. To learn from the time, make it a column of `X` too.
            If neither `groups` nor `times` is given, each is inferred where `X` shows it. "none" turns that off.
        """
        seed = seed_of(self.random_state)
        recipe = self._recipe()
        dataset = self._dataset(X, y, groups=groups, sample_weight=sample_weight, times=times)
        config = FitConfig(
            recipe=recipe,
            metric=self._metric(),
            validation=self.validation,
            threshold=self.threshold,
            pos_label=self.pos_label,
            start=self.start and self.start.members(dataset.encoding().outputs),
            threads=effective_n_jobs(self.n_jobs or 1),
        )
        self.__dict__.pop("scorecard_", None)
        with threadpool_limits(1), progress_bar("Evolving", self.verbose) as progress:
            result = fit(dataset, config, seed=seed, callbacks=Callbacks(progress=progress))
            if self.scorecard:
                self.scorecard_ = result.scorecard()
        self._model = result.model
        if dataset.classes:
            self._model.classes_ = self.classes_  # in the type of `y`, and not as text
        self._keep(LabelledRows(dataset.values, result.model.encoding.encode(dataset.labels), dataset.weights), seed)
        self.members_ = result.model.members
        self.weights_ = result.model.combiner.weights
        self.history_ = pd.DataFrame(result.trained.history).astype({"generation": int})
        return self

    def _dataset(self, X: Any, y: Any, *, groups: Any, sample_weight: Any, times: Any) -> Dataset:
        rows = checked_rows(self, X, reset=True)
        counted_rows = counted(self, rows, y, None, sample_weight, applies_class_weight=False)
        labels, classes = self._labels(counted_rows.rows, counted_rows.y)
        return dataset_of(
            counted_rows,
            labels,
            classes,
            target=str(getattr(y, "name", None) or ("class" if classes else "target")),
            groups=groups,
            times=times,
            types=self.types,
            keep_numbers=self.start is not None,
        )

    def _shuffle(self, sample: LabelledRows, seed: int) -> pd.DataFrame:
        return column_importances(self._model, sample, seed)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self, "members_")
        rows = checked_rows(self, X, reset=False)
        schema = self._model.preprocessing.schema
        is_nameless = [column.name for column in schema.columns] == numbered(len(schema.columns))
        by_place = is_nameless or (schema.is_old and not hasattr(self, "feature_names_in_"))
        if isinstance(rows, pd.DataFrame) and by_place and not pd.api.types.is_integer_dtype(rows.columns):
            rows = rows.set_axis(range(rows.shape[1]), axis=1)
        return rows

    def predict(self, X: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return self._model.predict(rows)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Scorecard:
        """Its scorecard on rows that it never learnt from. Print it, or take its data frames."""
        rows = self._new_rows(X)
        return evaluate(self._model, from_python(self._model, rows, y, sample_weight, groups), self._metric())

    def explain(self, X: Any, y: Any, sample_weight: Any = None, random_state: int = 0) -> Explanation:
        """Which columns matter on these rows, and how. Print it, or take its data frames."""
        rows = self._new_rows(X)
        return self._model.explain(rows, y, sample_weight, random_state)

    def to_onnx(self, path: PathLike) -> None:
        """Write the whole model, from the raw columns to the answer, to run without this package."""
        check_is_fitted(self, "members_")
        self._model.to_onnx(path)

    def save(self, path: PathLike) -> None:
        """Write a model file, for `evoensemble.load` and `evoensemble predict`."""
        check_is_fitted(self, "members_")
        self._model.save(path)


class EvolvedEnsembleClassifier(ClassifierMixin, EvolvedEnsemble):
    __doc__ = EvolvedEnsemble.__doc__
    _kind = Classification

    def __init__(
        self,
        preset: str = "accurate",
        *,
        effort: float = 1.0,
        population: int | None = None,
        generations: int | None = None,
        fitness: str | dict[str, Any] | None = None,
        ensembling: str | dict[str, Any] | None = None,
        metric: Any = "accuracy",
        class_weight: str | dict[Any, float] | None = None,
        threshold: float | str | None = None,
        pos_label: Any = None,
        validation: float = 0.0,
        settings: dict[str, Any] | None = None,
        types: dict[str | int, Kind] | None = None,
        start: Any = None,
        scorecard: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            preset,
            effort=effort,
            population=population,
            generations=generations,
            fitness=fitness,
            ensembling=ensembling,
            metric=metric,
            validation=validation,
            settings=settings,
            types=types,
            start=start,
            scorecard=scorecard,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.class_weight = class_weight
        self.threshold = threshold
        self.pos_label = pos_label

    @property
    def threshold_(self) -> float | None:
        check_is_fitted(self, "members_")
        return self._model.threshold

    @property
    def pos_label_(self) -> Any:
        check_is_fitted(self, "members_")
        return self._model.pos_label

    def _labels(self, rows: Any, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        self.classes_, labels = encoded_labels(self, rows, y)
        return labels, tuple(map(str, self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        rows = self._new_rows(X)
        return self._model.predict_proba(rows)


class EvolvedEnsembleRegressor(RegressorMixin, EvolvedEnsemble):
    """As `EvolvedEnsembleClassifier`, for a numeric target. Its built-in metrics are "rmse", "mae" and "r2".

    Examples
    --------
    >>> model = EvolvedEnsembleRegressor(random_state=0).fit(X, y)  # doctest: +SKIP
    >>> lower, upper = model.predict_interval(X_new, coverage=0.9).T  # doctest: +SKIP
    """

    _kind = Regression
    __init__ = partialmethod(EvolvedEnsemble.__init__, metric=Regression.usual_metric)

    def _labels(self, rows: Any, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        return checked_numbers(self, rows, y), ()

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2) lower and upper bounds, which hold the true value for about that share of new rows."""
        rows = self._new_rows(X)
        return self._model.predict_interval(rows, coverage)

"""Evolved ensembles as a scikit-learn classifier and regressor."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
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
from evoensemble.estimators.importances import ImportancesMixin
from evoensemble.estimators.inputs import (
    checked_numbers,
    checked_rows,
    class_weight_setting,
    encoded_labels,
    seed_of,
    weighted_rows,
)
from evoensemble.evaluation.explanation import Explanation, column_importances
from evoensemble.evaluation.labelled import LabelledRows, from_python
from evoensemble.evaluation.scorecard import Scorecard, evaluate
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.run import fit
from evoensemble.fit.training import FitConfig
from evoensemble.metrics.base import Metric
from evoensemble.metrics.custom import resolve_metric
from evoensemble.reporting.progress import show_stages
from evoensemble.tasks.tables.kinds import Classification, Regression, TableKind
from evoensemble.utils.errors import UserError
from evoensemble.utils.files import PathLike

SMALLEST_POPULATION = 2


class EvolvedEnsemble(ImportancesMixin, BaseEstimator):
    """What the classifier and the regressor share. They document the parameters, and say how `y` is encoded.

    It turns its arguments into a `Dataset` and a `FitConfig`, and leaves the work to `evoensemble.fit.run.fit`.
    The constructor is the regressor's, to which the classifier adds.
    """

    _kind: ClassVar[type[TableKind]]
    # Only the classifier has these parameters.
    class_weight: str | dict[Any, float] | None = None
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
        fitness: str | Callable | dict[str, Any] | None = None,
        ensembling: str | Callable | dict[str, Any] | None = None,
        metric: Any = "rmse",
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
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None) -> Self:
        """Evolve the population, and select the ensemble.

        If neither `groups` nor `times` is given, each is inferred where `X` shows it. A warning names all that is
        inferred or left out.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            A data frame may be of pandas, polars or Arrow, and may hold text, dates and missing values.
        y : array-like of shape (n_samples,)
            The classes, or the values of a numeric target.
        groups : array-like of shape (n_samples,) or "none", default=None
            Rows of one group, such as a patient's, stay on one side wherever rows are held out. "none" infers none.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Only ratios matter, and a row with 0 is left out altogether.
        times : array-like of shape (n_samples,) or "none", default=None
            Dates or numbers. Held-out rows are then the latest. To use the time as a feature, make it a column of `X`
            too. "none" infers none.

        Returns
        -------
        self
            The fitted estimator.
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
            start=self.start.members(dataset.encoding().outputs) if self.start else None,
            threads=effective_n_jobs(self.n_jobs or 1),
        )

        self.__dict__.pop("scorecard_", None)  # that of an earlier fit
        # Libraries' own threads would make the result depend on the machine. `n_jobs` trains members side by side.
        with threadpool_limits(1), show_stages("Evolving", is_silent=not self.verbose, says_done=True) as progress:
            result = fit(dataset, config, seed=seed, callbacks=Callbacks(progress=progress))
            if self.scorecard:
                self.scorecard_ = result.scorecard()

        self._model = result.model
        if dataset.classes:
            self._model.classes_ = self.classes_  # in the type of `y`, and not as text
        labels = result.model.encoding.encode(dataset.labels)
        self._defer_importances(LabelledRows(dataset.values, labels, dataset.weights), seed)
        self.members_ = result.model.members
        self.weights_ = result.model.combiner.weights
        self.history_ = pd.DataFrame(result.trained.history).astype({"generation": int})
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples,)
            A classifier's classes, under any threshold, or a regressor's values.
        """
        rows = self._new_rows(X)
        return self._model.predict(rows)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Scorecard:
        """Score the model on rows that it was not trained on.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.
        y : array-like of shape (n_samples,)
            The classes, or the values of a numeric target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Only ratios matter, and a row with 0 is left out altogether.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are not independent, so the confidence intervals resample whole groups.

        Returns
        -------
        Scorecard
            Print it, or take its data frames.
        """
        rows = self._new_rows(X)
        labelled = from_python(self._model, rows, y, sample_weight=sample_weight, groups=groups)
        return evaluate(self._model, labelled, self._metric())

    def explain(self, X: Any, y: Any, sample_weight: Any = None, random_state: int = 0) -> Explanation:
        """Find which columns matter on these rows, and how the prediction moves with them.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.
        y : array-like of shape (n_samples,)
            The classes, or the values of a numeric target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Only ratios matter, and a row with 0 is left out altogether.
        random_state : int, default=0
            For the sample of rows and the shuffles.

        Returns
        -------
        Explanation
            Permutation importances and partial dependence. Print it, or take its data frames.
        """
        rows = self._new_rows(X)
        return self._model.explain(rows, y, sample_weight=sample_weight, random_state=random_state)

    def contributions(self, X: Any) -> pd.DataFrame:
        """Find how much each column adds to each row's prediction: its Shapley value, against `background_`.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            With the columns that `fit` was given.

        Returns
        -------
        DataFrame of shape (n_samples, 1 + n_features)
            `base`, and each column. A row adds up to the prediction, or to the positive class's probability, or with
            more classes to the predicted class's.
        """
        rows = self._new_rows(X)
        return self._model.contributions(rows)

    @property
    def background_(self) -> pd.DataFrame:
        """The made-up rows that `contributions` are measured against."""
        check_is_fitted(self, "members_")
        return self._model.background_

    @property
    def features_(self) -> pd.DataFrame:
        """The `formula` and the `gain` of each evolved feature."""
        check_is_fitted(self, "members_")
        return self._model.features_

    def save(self, path: PathLike) -> None:
        """Write a model file, for `evoensemble.load` and `evoensemble predict`.

        Parameters
        ----------
        path : str or path
            The file to write, such as "model.npz".
        """
        check_is_fitted(self, "members_")
        self._model.save(path)

    def to_onnx(self, path: PathLike) -> None:
        """Write the whole model as ONNX, from the raw columns to the prediction, to run without this package.

        Parameters
        ----------
        path : str or path
            The file to write, such as "model.onnx".
        """
        check_is_fitted(self, "members_")
        self._model.to_onnx(path)

    @abstractmethod
    def _labels(self, rows: Any, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        """Each row's label as a `Dataset` holds it, and the names of the classes, if any."""

    def _recipe(self) -> Recipe:
        """The preset with the parameters on top, once they are checked."""
        if self.start is not None and not hasattr(self.start, "__len__"):
            raise UserError(
                "start: it takes the NEAT networks that `from_neat` gives, and a finished model cannot be evolved "
                "further. Leave it out."
            )
        recipe = single_recipe(
            self._kind(),
            self.preset,
            fitness=self.fitness,
            ensembling=self.ensembling,
            metric=self.metric,
            settings=self._all_settings(),
        )
        if self.start is not None and not recipe.methods[0].evolves_neat:
            raise UserError("start: these are NEAT networks, and the preset evolves others. Set preset='classic'.")
        if not isinstance(self.validation, int | float) or not 0 <= self.validation < 1:
            raise UserError(f"validation: {self.validation!r} is not valid. It should be a fraction from 0 to below 1.")
        return recipe

    def _all_settings(self) -> dict[str, Any]:
        """`settings`, and the parameters that are settings too."""
        population = self.population
        if population is None and self.start:
            population = max(SMALLEST_POPULATION, len(self.start))
        sizes = {"population": population, "generations": self.generations, "effort": self.effort}
        settings: dict[str, Any] = {name: size for name, size in sizes.items() if size is not None}
        settings |= self.settings or {}
        if class_weight := class_weight_setting(self.class_weight):
            settings["class_weight"] = class_weight
        return settings

    def _metric(self) -> Metric:
        """Call it once a classifier has `classes_`, so that a custom metric gets labels as `y` had them."""
        metric = resolve_metric(self.metric, self._kind.name)
        return metric.with_class_labels(self.classes_) if hasattr(self, "classes_") else metric

    def _dataset(self, X: Any, y: Any, *, groups: Any, sample_weight: Any, times: Any) -> Dataset:
        rows = checked_rows(self, X, reset=True)
        # The fit applies class weights itself, as it does in a study.
        given = weighted_rows(self, rows, y, sample_weight=sample_weight, applies_class_weight=False)
        labels, classes = self._labels(given.rows, given.y)
        default_name = "class" if classes else "target"
        return dataset_of(
            given,
            labels,
            classes,
            target=str(getattr(y, "name", None) or default_name),
            groups=groups,
            times=times,
            types=self.types,
            keep_numbers=self.start is not None,
        )

    def _compute_importances(self, sample: LabelledRows, seed: int) -> pd.DataFrame:
        return column_importances(self._model, sample, seed)

    def _new_rows(self, X: Any) -> Any:
        """`X`, checked against the fit. A model that was fitted on an array takes a frame's columns by position."""
        check_is_fitted(self, "members_")
        rows = checked_rows(self, X, reset=False)
        names = [column.name for column in self._model.preprocessing.schema.columns]
        was_array = names == numbered(len(names))
        if was_array and isinstance(rows, pd.DataFrame) and not pd.api.types.is_integer_dtype(rows.columns):
            return rows.set_axis(range(rows.shape[1]), axis=1)
        return rows


class EvolvedEnsembleClassifier(ClassifierMixin, EvolvedEnsemble):
    """A classifier that evolves a population of models, and keeps an ensemble of them.

    `X` may be an array, or a data frame with text, dates and missing values. A parameter that is left at None takes
    the preset's value.

    Parameters
    ----------
    preset : {"accurate", "compact", "layered", "classic"}, default="accurate"
        What is evolved: trees, networks and other families side by side; a few small NEAT networks; layered
        networks; or NEAT networks as in Horn et al.
    effort : float, default=1.0
        Multiplies the preset's work. 0.1 gives a first look in seconds.
    population : int, default=None
        The number of models in each generation.
    generations : int, default=None
        How long the search runs.
    fitness : str, callable or dict, default=None
        The heuristic that scores each model of a generation. Give a built-in name, "module:function", or your own
        function of a `Generation`. A dict has one of those as `name`, beside its options.
    ensembling : str, callable or dict, default=None
        The algorithm that selects the ensemble, in the same forms. Your own function takes a `Selection`, and
        returns a `Choice`.
    metric : str, callable or dict, default="accuracy"
        What the ensemble is selected by. Give a built-in name, such as "roc_auc"; a scikit-learn
        scorer or its name; or your own function `(y_true, y_pred, sample_weight=None)`, of which higher is better.
        A dict has one of those as `name`, and may set `greater_is_better` and `response` ("label" or "proba").
    class_weight : dict or "balanced", default=None
        Factors on the weights of each class's rows. "balanced" makes all classes count equally.
    threshold : float or "tuned", default=None
        Of two classes, the positive one is predicted from this probability up. "tuned" is the best for `metric` on
        held-out rows. With None, the most probable class is predicted.
    pos_label : label, default=None
        The positive one of two classes. By default it is 1, true or yes, or else the rarer class.
    validation : float, default=0.0
        The fraction of rows that is kept from evolution, to select the ensemble on.
    settings : dict, default=None
        Any other settings, as in a study's config. Two of them take your own code: `search` may be a class with the
        `Search` protocol, and the list `families` may hold classes with the `Family` protocol, or scikit-learn
        estimators with a search space, such as `{"name": SVC, "space": {"C": [0.1, 1, 10]}}`.
    types : dict, default=None
        By a column's name, its kind: "number", "category", "boolean", "date", "time" or "ignore". The last leaves it
        out, and any other keeps it in. An array's columns are named 1, 2, 3 and so on.
    start : result of `from_neat`, default=None
        NEAT networks to start from. `X` then reaches them unscaled.
    scorecard : bool, default=False
        Whether `fit` makes `scorecard_`. That fits four baselines and, on a small table, further ensembles.
    n_jobs : int, default=None
        The number of threads, or -1 for one on each core. The result does not depend on it.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, Generator or RandomState, default=None
        One seed gives one model. NumPy's global random state is left alone.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : label or None
        The positive class, if there are two.
    threshold_ : float or None
        The one that `predict` uses, if any.
    members_ : Members
        The `n_members` models of the ensemble.
    weights_ : ndarray of shape (n_members,)
        Their weights in it.
    features_ : DataFrame of shape (n_evolved, 2)
        The `formula` of each evolved feature that a member reads, and its `gain`: the share of the loss that it removed
        on rows that did not breed it. It is empty if none helped.
    history_ : DataFrame
        The course of the search, with a row for each generation.
    background_ : DataFrame of shape (32, n_features)
        Made-up rows with each column's distribution, which `contributions` are measured against.
    scorecard_ : Scorecard
        With `scorecard=True`, the scores on held-out rows, beside those of the baselines. Print it.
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
    EvenClassifier : Evolves the weights of classifiers that you choose.
    load : Opens the file that `save` writes.

    Examples
    --------
    >>> model = EvolvedEnsembleClassifier(random_state=0).fit(X, y)  # doctest: +SKIP
    >>> model.predict_proba(X_new)  # doctest: +SKIP
    >>> model.save("model.npz")  # doctest: +SKIP
    """

    _kind = Classification

    def __init__(
        self,
        preset: str = "accurate",
        *,
        effort: float = 1.0,
        population: int | None = None,
        generations: int | None = None,
        fitness: str | Callable | dict[str, Any] | None = None,
        ensembling: str | Callable | dict[str, Any] | None = None,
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
        """The probability from which the positive class is predicted, or None for the most probable class."""
        check_is_fitted(self, "members_")
        return self._model.threshold

    @property
    def pos_label_(self) -> Any:
        """The positive class, or None unless there are two."""
        check_is_fitted(self, "members_")
        return self._model.pos_label

    def _labels(self, rows: Any, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        self.classes_, labels = encoded_labels(self, rows, y)
        return labels, tuple(map(str, self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's probability for each row.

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
        return self._model.predict_proba(rows)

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
        rows = self._new_rows(X)
        return self._model.predict_set(rows, coverage)


class EvolvedEnsembleRegressor(RegressorMixin, EvolvedEnsemble):
    """A regressor that evolves a population of models, and keeps an ensemble of them.

    `X` may be an array, or a data frame with text, dates and missing values. A parameter that is left at None takes
    the preset's value.

    Parameters
    ----------
    preset : {"accurate", "compact", "layered", "classic"}, default="accurate"
        What is evolved: trees, networks and other families side by side; a few small NEAT networks; layered
        networks; or NEAT networks as in Horn et al.
    effort : float, default=1.0
        Multiplies the preset's work. 0.1 gives a first look in seconds.
    population : int, default=None
        The number of models in each generation.
    generations : int, default=None
        How long the search runs.
    fitness : str, callable or dict, default=None
        The heuristic that scores each model of a generation. Give a built-in name, "module:function", or your own
        function of a `Generation`. A dict has one of those as `name`, beside its options.
    ensembling : str, callable or dict, default=None
        The algorithm that selects the ensemble, in the same forms. Your own function takes a `Selection`, and
        returns a `Choice`.
    metric : str, callable or dict, default="rmse"
        What the ensemble is selected by. Give a built-in name, such as "mae" or "r2"; a scikit-learn
        scorer or its name; or your own function `(y_true, y_pred, sample_weight=None)`, of which higher is better.
        A dict has one of those as `name`, and may set `greater_is_better` and `response` ("label" or "proba").
    validation : float, default=0.0
        The fraction of rows that is kept from evolution, to select the ensemble on.
    settings : dict, default=None
        Any other settings, as in a study's config. Two of them take your own code: `search` may be a class with the
        `Search` protocol, and the list `families` may hold classes with the `Family` protocol, or scikit-learn
        estimators with a search space, such as `{"name": SVR, "space": {"C": [0.1, 1, 10]}}`.
    types : dict, default=None
        By a column's name, its kind: "number", "category", "boolean", "date", "time" or "ignore". The last leaves it
        out, and any other keeps it in. An array's columns are named 1, 2, 3 and so on.
    start : result of `from_neat`, default=None
        NEAT networks to start from. `X` then reaches them unscaled.
    scorecard : bool, default=False
        Whether `fit` makes `scorecard_`. That fits four baselines and, on a small table, further ensembles.
    n_jobs : int, default=None
        The number of threads, or -1 for one on each core. The result does not depend on it.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, Generator or RandomState, default=None
        One seed gives one model. NumPy's global random state is left alone.

    Attributes
    ----------
    members_ : Members
        The `n_members` models of the ensemble.
    weights_ : ndarray of shape (n_members,)
        Their weights in it.
    features_ : DataFrame of shape (n_evolved, 2)
        The `formula` of each evolved feature that a member reads, and its `gain`: the share of the loss that it removed
        on rows that did not breed it. It is empty if none helped.
    history_ : DataFrame
        The course of the search, with a row for each generation.
    background_ : DataFrame of shape (32, n_features)
        Made-up rows with each column's distribution, which `contributions` are measured against.
    scorecard_ : Scorecard
        With `scorecard=True`, the scores on held-out rows, beside those of the baselines. Print it.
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
    EvenRegressor : Evolves the weights of regressors that you choose.
    load : Opens the file that `save` writes.

    Examples
    --------
    >>> model = EvolvedEnsembleRegressor(random_state=0).fit(X, y)  # doctest: +SKIP
    >>> lower, upper = model.predict_interval(X_new, coverage=0.9).T  # doctest: +SKIP
    >>> model.save("model.npz")  # doctest: +SKIP
    """

    _kind = Regression

    def _labels(self, rows: Any, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        return checked_numbers(self, rows, y), ()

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
        rows = self._new_rows(X)
        return self._model.predict_interval(rows, coverage)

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
        rows = self._new_rows(X)
        return self._model.predict_quantiles(rows, quantiles)

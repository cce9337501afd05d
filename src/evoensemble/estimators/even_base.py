"""What EVEN's classifier and regressor share: training any estimators, and evolving their weights."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold, check_cv
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted

from evoensemble.data.weights import part_of, relative
from evoensemble.ensemble.algorithms.even import even
from evoensemble.ensemble.combiners.vote import Ballots, Combiner
from evoensemble.ensemble.table_selection import TableSelection
from evoensemble.estimators.encoding import Lookout
from evoensemble.estimators.even_members import Lesson, fit_members, in_order, refit_members
from evoensemble.estimators.importances import Importances
from evoensemble.estimators.imputation import GapFiller
from evoensemble.estimators.inputs import checked_rows, seed_of
from evoensemble.estimators.row_weights import counted
from evoensemble.evaluation.labelled import Labelled
from evoensemble.evaluation.permutation_importance import importances
from evoensemble.members.sklearn.members import Predictions
from evoensemble.metrics.base import direction
from evoensemble.reporting.progress import progress_bar
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.utils.catalogue import METRICS, MetricName
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError

Fold = tuple[np.ndarray, np.ndarray]
"""The rows to learn from, and those held out."""


class EvenEstimator(Importances, BaseEstimator):
    _kind: ClassVar[type[TableKind]]
    # Older pickles lack these.
    _filler: GapFiller | None = None
    _lookout: Lookout | None = None
    _columns: pd.Index | None = None

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        cv: Any = 5,
        metric: str = "rmse",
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

    @property
    def _ballots(self) -> Ballots:
        return "auto"

    @abstractmethod
    def _checked_target(self, rows: Any, y: Any) -> np.ndarray:
        """As the members are to get it."""

    @abstractmethod
    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, float]:
        """Each row's label, and the target's spread. The members are fitted by now."""

    @abstractmethod
    def _is_fitted(self, member: Any) -> bool: ...

    @abstractmethod
    def _outputs(self, members: dict[str, Any], rows: Any) -> np.ndarray:
        """(members, outputs, rows)"""

    def _finish(self, selection: TableSelection, options: dict[str, Any]) -> None:
        """Once the weights are chosen."""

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
            check.add("estimators", f"it should be a list of (name, {self._kind.learner}) pairs, with different names.")
        check.values({"metric": self.metric, "votes": self._ballots}, {"metric": MetricName, "votes": Ballots}, "")
        given = {"population": self.population, "generations": self.generations, "threshold": self.threshold}
        options = check.options(even, given | (self.settings or {}), "", ours=True)
        self._kind.metric(check, self.metric if self.metric in METRICS else None, "metric")
        check.finish()
        return options

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """`groups` goes to the splitter in `cv`.

        `sample_weight` reaches the fitness, and each estimator that takes it. A row with 0 is left out altogether.
        """
        options, seed = self._options(), seed_of(self.random_state)
        rows, y, groups, weights, kept = counted(self, checked_rows(self, X, reset=True), y, groups, sample_weight)
        y, is_prefit = self._checked_target(rows, y), isinstance(self.cv, str) and self.cv == "prefit"
        folds = [] if is_prefit else self._folds(rows, y, groups, kept, seed)
        lesson = Lesson(rows, y, relative(weights))
        self.members_ = self._prefit() if is_prefit else fit_members(self._named(), lesson, seed, self.n_jobs)
        (labels, spread), self._filler = self._encode(y), GapFiller().fit(rows)
        self._lookout, self._columns = Lookout(rows), getattr(rows, "columns", None)
        if is_prefit:
            held, outputs = np.arange(len(y)), self._outputs(self.members_, rows)
        else:
            held, outputs = self._out_of_fold(lesson, folds, seed)

        members = Predictions(tuple(self.members_), outputs, held)
        selection = TableSelection(
            members,
            outputs,
            labels[held],
            self.metric,
            ballots=self._ballots,
            seed=seed,
            row_weights=part_of(weights, held),
        )
        start = getattr(self, "_population", None) if self.warm_start else None
        if start is not None and start.shape[1] != len(members):
            raise UserError("warm_start needs the same number of estimators as the last fit. Turn it off for this one.")
        choice = even(selection, start, **options)
        self.weights_, self._population = np.asarray(choice.weights, np.float64), choice.details["population"]
        self.history_ = pd.DataFrame(
            direction(self.metric, spread) * choice.details["progress"], columns=["best_fitness", "mean_fitness"]
        )
        self.history_.insert(0, "generation", self.history_.index + 1)
        self._finish(selection, options)
        self._keep(Labelled(pd.DataFrame(rows), labels, weights), seed)
        return self

    def _shuffle(self, sample: Labelled, seed: int) -> pd.DataFrame:
        columns, combiner = [cells for _, cells in sample.values.items()], Combiner(self.weights_, self._ballots)

        def answer(lenders: np.ndarray) -> np.ndarray:
            taken = (cells.iloc[rows].reset_index(drop=True) for cells, rows in zip(columns, lenders.T, strict=True))
            frame = pd.concat(taken, axis=1)
            outputs = self._outputs(self.members_, frame.to_numpy() if self._columns is None else frame)
            return combiner.probabilities(outputs, "share" if is_classifier(self) else "average")

        return importances(answer, len(columns), sample.labels, sample.weights, seed)

    def _prefit(self) -> dict[str, Any]:
        if unfitted := [name for name, member in self._named().items() if not self._is_fitted(member)]:
            raise UserError(
                f"cv='prefit', but {unfitted[0]} is not fitted. Fit it; wrap it in FrozenEstimator to survive cloning."
            )
        return self._named()

    def _folds(self, rows: Any, y: np.ndarray, groups: Any, kept: np.ndarray, seed: int) -> list[Fold]:
        splitter = self.cv
        if isinstance(splitter, Iterable | PredefinedSplit) and not kept.all():  # it counts the rows as they were given
            places = kept.cumsum() - 1
            folds = [[places[part][kept[part]] for part in fold] for fold in check_cv(splitter).split()]
            return [(learning, held) for learning, held in folds if len(held)]
        if isinstance(splitter, int):
            can_stratify = is_classifier(self) and np.unique(y, return_counts=True)[1].max() >= splitter
            kind = StratifiedKFold if can_stratify else KFold
            splitter = kind(min(splitter, len(y)), shuffle=True, random_state=seed)
        return list(check_cv(splitter, y, classifier=is_classifier(self)).split(rows, y, groups))

    def _out_of_fold(self, lesson: Lesson, folds: list[Fold], seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The held-out rows of all folds, and the predictions for them."""
        learning, held = zip(*folds, strict=True)
        outputs = []
        with progress_bar("Training", self.verbose) as progress:
            for fold, members in enumerate(refit_members(self.members_, lesson, learning, seed, self.n_jobs)):
                outputs.append(self._outputs(members, _safe_indexing(lesson.rows, held[fold])))
                progress(fold + 1, len(folds))
        return np.concatenate(held), np.concatenate(outputs, axis=2)

    def _new_outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "weights_")
        rows = in_order(checked_rows(self, X, reset=False), self._columns)
        if self._lookout:
            self._lookout.check(rows)
        return self._outputs(self.members_, rows)

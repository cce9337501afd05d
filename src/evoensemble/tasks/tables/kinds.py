"""Classification and regression, as the settings, the planner and the analysis see them."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from evoensemble.data.catalogue import BUILT_IN, HEART, local_copy
from evoensemble.data.sources import Split, TableSource
from evoensemble.metrics.base import Metric
from evoensemble.metrics.custom import resolve_metric
from evoensemble.storage.layout import RESULTS
from evoensemble.tasks.base import Preparation, TaskKind
from evoensemble.tasks.tables.settings import ClassSettings, RegressionSettings, RowSettings, weighs_classes
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.costs import Cost, Size, job_cost
from evoensemble.utils.files import checksum
from evoensemble.utils.settings import CLASSES, LABELLED_ROWS, Settings

# A guess at a table's size, until it has been measured.
USUAL_FEATURES = 30
USUAL_OUTPUTS = 5
BYTES_PER_CELL = 6
PLAIN_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".arff")
COMPRESSION = 4
"""How many times larger a file with any other suffix would be as plain text."""
LEAST_TRAINING_SHARE = 0.01
"""Where the size is a guess, a count of test rows may exceed it."""

# Measured costs, for each output on each row.
MEMBER_FITNESS_NANOSECONDS = 2.5
ENSEMBLE_FITNESS_NANOSECONDS = 0.5
PREDICTION_SECONDS = 1e-8
VOTE_SECONDS = 2e-11
BYTES_PER_OUTPUT = 24
BYTES_PER_FEATURE = 12
STORED_BYTES_PER_ROW = 0.5

SKLEARN = "evoensemble.members.sklearn"


class TableKind(TaskKind):
    """An entry of a study's `data` that names a table. With no arguments, it stands for any table of its kind.

    Parameters
    ----------
    label : str
    source : str or TableSource
        The name of a built-in data set, or a user's file.
    split : Split, optional
    """

    cases = "rows"

    def __init__(self, label: str = "", source: str | TableSource = "", split: Split | None = None) -> None:
        self.label = label
        self.source = source
        self.split = split or Split()
        self.class_count: int | None = None
        """None for a numeric target, and for a file that has not been measured."""
        self.has_weights = isinstance(source, TableSource) and source.weight is not None
        """Whether the rows that are scored have any, from a column or from their classes."""
        if isinstance(source, TableSource):
            self.size = _guessed_size(Path(source.path))
        elif source:
            known = BUILT_IN[source]
            self.set_size(Size(known.rows, known.features, known.outputs))

    def set_size(self, size: Size) -> None:
        """Replace the guess by the table's true size."""
        self.size = size

    def read_metric(self, check: Checker, asked: Any, where: str) -> Metric:
        if asked is not None:
            with check.catching(where):
                return resolve_metric(asked, self.name)
        return super().read_metric(check, None, where)

    def check_metric(self, check: Checker, metric: Metric, where: str) -> None:
        with check.catching(where):
            metric.check_applicable(self.class_count, is_weighted=self.has_weights)

    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation:
        source = self.source
        settings = {"split": self.split, "set_aside": set_aside, "kind": self.name}
        if isinstance(source, TableSource):
            files = {path: checksum(path) for path in (source.path, self.split.test_file) if path}
            return Preparation(settings | {"table": asdict(source), "files": files})
        settings |= {"builtin": source, "path": None, "files": {}}
        if not BUILT_IN[source].openml:  # it comes with this package or with scikit-learn
            return Preparation(settings | {"bundled": checksum(HEART) if source == "heart" else None})
        if copy := local_copy(source, data_dir):
            return Preparation(settings | {"path": str(copy), "files": {str(copy): checksum(copy)}})
        download = f"{RESULTS}/_downloads/{source}.csv.gz"
        return Preparation(settings | {"path": download}, downloads=(download,))

    def _row_count(self, amount: float) -> float:
        """The number of rows that a split's fraction or count stands for."""
        return amount * self.size.rows if amount < 1 else amount

    @property
    def training_size(self) -> Size:
        split = self.split
        if split.test_file:
            test = 0.0
        elif split.folds:
            test = 1 / split.folds
        else:
            test = split.test
        rows = self.size.rows - (self._row_count(split.validation) + self._row_count(test))
        return self.size._replace(rows=max(rows, LEAST_TRAINING_SHARE * self.size.rows))

    def judging_seconds(self, settings: Settings, teams: float) -> float:
        size = self.training_size
        rows = min(size.rows, settings.rows_per_generation or size.rows)
        nanoseconds = MEMBER_FITNESS_NANOSECONDS + ENSEMBLE_FITNESS_NANOSECONDS * teams
        return rows * size.outputs * nanoseconds * 1e-9

    def ensemble_cost(self, members: int, teams: float, metric: Metric) -> Cost:
        rows, features, outputs = self.size
        selection_rows = self._row_count(self.split.validation) or self.training_size.rows
        seconds_per_output = metric.seconds_per_output + VOTE_SECONDS * members
        seconds_per_ensemble = metric.seconds_per_ensemble + selection_rows * outputs * seconds_per_output
        seconds = members * rows * outputs * PREDICTION_SECONDS + (members + teams) * seconds_per_ensemble
        memory = rows * (BYTES_PER_FEATURE * features + BYTES_PER_OUTPUT * members * outputs)
        return job_cost(seconds, memory, stored=STORED_BYTES_PER_ROW * rows)


def _guessed_size(path: Path) -> Size:
    text_bytes = path.stat().st_size
    if path.suffix.lower() not in PLAIN_TEXT_SUFFIXES:
        text_bytes *= COMPRESSION
    return Size(text_bytes / (BYTES_PER_CELL * USUAL_FEATURES), USUAL_FEATURES, USUAL_OUTPUTS)


class Classification(TableKind):
    """Predicting a class."""

    name = "classification"
    offers = (LABELLED_ROWS, CLASSES)
    reads = (RowSettings, ClassSettings)
    learner: ClassVar[str | None] = "classifier"
    usual_metric = "accuracy"
    usual_baselines = ("majority", "logistic_regression", "random_forest")
    baselines: ClassVar = {
        "majority": f"{SKLEARN}.baselines:majority_classifier",
        "logistic_regression": f"{SKLEARN}.baselines:logistic_regression_classifier",
        "random_forest": f"{SKLEARN}.baselines:random_forest_classifier",
        "gradient_boosting": f"{SKLEARN}.baselines:gradient_boosting_classifier",
        "bagging": f"{SKLEARN}.baselines:bagging_classifier",
        "boosting": f"{SKLEARN}.baselines:boosting_classifier",
        "dvote": f"{SKLEARN}.baselines:dvote_classifier",
        "lightgbm": f"{SKLEARN}.boosters:lightgbm_classifier",
        "catboost": f"{SKLEARN}.boosters:catboost_classifier",
    }
    agent_sets: ClassVar = {
        "heterogeneous": f"{SKLEARN}.agents:heterogeneous_classifiers",
        "random_trees": f"{SKLEARN}.agents:random_classification_trees",
        "partitioned_trees": f"{SKLEARN}.agents:partitioned_classification_trees",
        "partitioned_oner": f"{SKLEARN}.agents:partitioned_oner",
    }
    diversity: ClassVar = {"disagreement": "Disagreement", "q_statistic": "Q statistic", "double_fault": "Double fault"}
    about_diversity = (
        "Disagreement is how often exactly one of two is right. Double fault is how often both are wrong. Q is 1 for "
        "members that err on the same rows, and 0 for independent ones."
    )

    _class_weight: dict[str, float] | None = None

    def set_size(self, size: Size) -> None:
        super().set_size(size)
        # A built-in numeric target that `task` turns into classes is listed with its one output.
        self.class_count = int(size.outputs) if size.outputs >= 2 else None

    @classmethod
    def resolve(cls, settings: Settings, metric: Metric) -> Settings:
        if settings.class_weight == "auto":
            settings.class_weight = "balanced" if metric.is_balanced else "none"
        elif isinstance(settings.class_weight, dict):  # as JSON will have it
            settings.class_weight = {str(name): weight for name, weight in settings.class_weight.items()}
        return settings

    def reconcile(self, check: Checker, configs: list[Settings], has_agents: bool, where: str) -> None:
        """A mapping as `class_weight` weights the test scores too, so everything in the study must share it."""
        mappings = [config.class_weight if isinstance(config.class_weight, dict) else None for config in configs]
        first = mappings[0]
        if any(mapping != first for mapping in mappings) or (first and has_agents):
            check.add(
                at(where, "class_weight"),
                "a mapping also weights the test scores, so results with different weights could not be compared. "
                "Give all configs the same mapping and use no agents, or use a `weight` column in `data`.",
            )
        self._class_weight = first
        self.has_weights |= any(weighs_classes(config) for config in configs)

    @property
    def testing(self) -> dict[str, Any]:
        return {"class_weight": self._class_weight} if self._class_weight else {}


class Regression(TableKind):
    """Predicting a number."""

    name = "regression"
    offers = (LABELLED_ROWS,)
    reads = (RowSettings, RegressionSettings)
    learner = "regressor"
    usual_metric = "rmse"
    usual_baselines = ("mean", "ridge", "random_forest")
    baselines: ClassVar = {
        "mean": f"{SKLEARN}.baselines:mean_regressor",
        "ridge": f"{SKLEARN}.baselines:ridge_regressor",
        "random_forest": f"{SKLEARN}.baselines:random_forest_regressor",
        "gradient_boosting": f"{SKLEARN}.baselines:gradient_boosting_regressor",
        "lightgbm": f"{SKLEARN}.boosters:lightgbm_regressor",
        "catboost": f"{SKLEARN}.boosters:catboost_regressor",
    }
    agent_sets: ClassVar = {
        "heterogeneous": f"{SKLEARN}.agents:heterogeneous_regressors",
        "random_trees": f"{SKLEARN}.agents:random_regression_trees",
        "partitioned_trees": f"{SKLEARN}.agents:partitioned_regression_trees",
    }
    diversity: ClassVar = {"error_correlation": "Correlation of errors"}
    about_diversity = "The correlation is 1 for members that err alike, and the lower it is, the more averaging gains."

    @classmethod
    def resolve(cls, settings: Settings, metric: Metric) -> Settings:
        """Evolution depends on the loss and not on the metric, so metrics that share a loss share its results."""
        if settings.loss == "auto":
            settings.loss = metric.loss.name
        return settings

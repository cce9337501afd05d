"""Regression, as the rest of the package sees it."""

from typing import ClassVar

from evoensemble.metrics.base import Metric
from evoensemble.tasks.regression.settings import RegressionSettings
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.tasks.tables.settings import RowSettings
from evoensemble.utils.settings import LABELLED_ROWS, Settings


class Regression(TableKind):
    name = "regression"
    offers = (LABELLED_ROWS,)
    reads = (RowSettings, RegressionSettings)
    stages: ClassVar = TableKind.stages | {
        "evolve": "evoensemble.tasks.regression.training:RegressionTask",
        "survey": "evoensemble.pipeline.tables.survey:regression_survey",
    }
    usual_metric, usual_baselines = "rmse", ("mean", "ridge", "random_forest")
    learner = "regressor"
    model, mark = "evoensemble.models.regressor:RegressionModel", "spread"
    diversity: ClassVar = {"error_correlation": "Correlation of errors"}
    about_diversity = "The correlation is 1 for members that err alike, and the lower it is, the more a mean gains."
    baselines: ClassVar = {
        name: f"evoensemble.members.sklearn.baselines:{name}_regressor"
        for name in (*usual_baselines, "gradient_boosting")
    } | {name: f"evoensemble.members.sklearn.boosters:{name}_regressor" for name in ("lightgbm", "catboost")}
    agent_sets: ClassVar = {
        "heterogeneous": "evoensemble.members.sklearn.agents:heterogeneous_regressors",
        "random_trees": "evoensemble.members.sklearn.agents:random_regression_trees",
        "partitioned_trees": "evoensemble.members.sklearn.agents:partitioned_regression_trees",
    }

    @classmethod
    def resolve(cls, settings: Settings, metric: Metric) -> Settings:
        """Evolution depends on the loss and not on the metric, so metrics that share a loss share its results."""
        if settings.loss == "auto":
            settings.loss = metric.loss.name
        return settings

"""Classification, as the rest of the package sees it."""

from typing import ClassVar

from evoensemble.core.checking import Checker, at
from evoensemble.core.entries import Named
from evoensemble.core.metrics import Metric
from evoensemble.core.parts import CLASSES, LABELLED_ROWS, Settings
from evoensemble.tasks.classification.settings import ClassSettings
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.tasks.tables.settings import RowSettings


class Classification(TableKind):
    name, offers, reads = "classification", (LABELLED_ROWS, CLASSES), (RowSettings, ClassSettings)
    usual_metric, usual_baselines = "accuracy", ("majority", "logistic_regression", "random_forest")
    learner: ClassVar[str | None] = "classifier"
    model, mark = "evoensemble.models.classifier:Model", "classes"
    diversity: ClassVar = {"disagreement": "Disagreement", "q_statistic": "Q statistic", "double_fault": "Double fault"}
    about_diversity = (
        "Disagreement is how often exactly one of two is right, and double fault how often both are wrong. Q is 1 for "
        "members that err on the same rows, and 0 for independent ones."
    )
    baselines: ClassVar = {
        name: f"evoensemble.members.agents.baselines:{name}"
        for name in (*usual_baselines, "gradient_boosting", "bagging", "boosting", "dvote")
    } | {name: f"evoensemble.members.agents.boosters:{name}_classifier" for name in ("lightgbm", "catboost")}
    agent_sets: ClassVar = {
        name: f"evoensemble.members.agents.sets:{name}"
        for name in ("heterogeneous", "random_trees", "partitioned_trees", "partitioned_oner")
    }

    def plugins(self, check: Checker, settings: Settings, where: str) -> dict[str, Named]:
        """There are none, but a study has to know when its scores are not all of one kind."""
        if where and isinstance(settings.class_weight, dict):
            check.notes.append(
                f"{at(where, 'class_weight')}: this config's scores are weighted by it, so they cannot be compared "
                "with those of baselines or other mappings. A `weight` column in `data` weighs all of them alike."
            )
        return {}

    @classmethod
    def resolve(cls, settings: Settings, metric: Metric) -> Settings:
        if settings.class_weight == "auto":
            settings.class_weight = "balanced" if metric.is_balanced else "none"
        elif isinstance(settings.class_weight, dict):  # as JSON will have it
            settings.class_weight = {str(name): weight for name, weight in settings.class_weight.items()}
        return settings

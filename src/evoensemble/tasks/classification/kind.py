"""Classification, as the rest of the package sees it."""

from typing import Any, ClassVar

from evoensemble.metrics.base import Metric
from evoensemble.tasks.classification.settings import ClassSettings, weighs_classes
from evoensemble.tasks.tables.kind import TableKind
from evoensemble.tasks.tables.settings import RowSettings
from evoensemble.utils.checking import Checker, at
from evoensemble.utils.settings import CLASSES, LABELLED_ROWS, Settings


class Classification(TableKind):
    name, offers, reads = "classification", (LABELLED_ROWS, CLASSES), (RowSettings, ClassSettings)
    usual_metric, usual_baselines = "accuracy", ("majority", "logistic_regression", "random_forest")
    learner: ClassVar[str | None] = "classifier"
    model, mark = "evoensemble.models.classifier:Model", "classes"
    diversity: ClassVar = {"disagreement": "Disagreement", "q_statistic": "Q statistic", "double_fault": "Double fault"}
    about_diversity = (
        "Disagreement is how often exactly one of two is right. Double fault is how often both are wrong. Q is 1 for "
        "members that err on the same rows, and 0 for independent ones."
    )
    baselines: ClassVar = {
        name: f"evoensemble.members.sklearn.baselines:{name}_classifier"
        for name in (*usual_baselines, "gradient_boosting", "bagging", "boosting", "dvote")
    } | {name: f"evoensemble.members.sklearn.boosters:{name}_classifier" for name in ("lightgbm", "catboost")}
    agent_sets: ClassVar = {
        "heterogeneous": "evoensemble.members.sklearn.agents:heterogeneous_classifiers",
        "random_trees": "evoensemble.members.sklearn.agents:random_classification_trees",
        "partitioned_trees": "evoensemble.members.sklearn.agents:partitioned_classification_trees",
        "partitioned_oner": "evoensemble.members.sklearn.agents:partitioned_oner",
    }
    _class_weight: dict[str, float] | None = None

    def reconcile(self, check: Checker, configs: list[Settings], has_agents: bool, where: str) -> None:
        """A mapping as `class_weight` weighs the scores too, so all that they are compared with must share it."""
        first, *others = (one.class_weight if isinstance(one.class_weight, dict) else None for one in configs)
        if any(other != first for other in others) or (first and has_agents):
            check.add(
                at(where, "class_weight"),
                "a mapping weighs the scores, which other mappings, no mapping and agents could not be compared with. "
                "Give all configs the same one and no agents, or use a `weight` column in `data`.",
            )
        self._class_weight = first
        self.weighs_classes = any(map(weighs_classes, configs))

    @property
    def testing(self) -> dict[str, Any]:
        return {"class_weight": self._class_weight} if self._class_weight else {}

    @classmethod
    def resolve(cls, settings: Settings, metric: Metric) -> Settings:
        if settings.class_weight == "auto":
            settings.class_weight = "balanced" if metric.is_balanced else "none"
        elif isinstance(settings.class_weight, dict):  # as JSON will have it
            settings.class_weight = {str(name): weight for name, weight in settings.class_weight.items()}
        return settings

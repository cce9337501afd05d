"""A task on a table, as the rest of the package sees it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from evoensemble.data.catalogue import BUILT_IN, HEART, local_copy
from evoensemble.data.sources import Split, TableSource
from evoensemble.metrics.base import Metric
from evoensemble.metrics.custom import resolve_metric
from evoensemble.storage.layout import RESULTS
from evoensemble.tasks.base import Preparation, TaskKind
from evoensemble.utils.checking import Checker
from evoensemble.utils.costs import Cost, Size, job_cost
from evoensemble.utils.files import checksum
from evoensemble.utils.settings import Settings


class TableKind(TaskKind):
    cases = "rows"
    class_count: int | None = None
    """0 for a numeric target, and None until the table has been measured."""
    weighs_classes = False
    """Whether any config of the study does."""
    stages: ClassVar = {
        "prepare": "evoensemble.pipeline.tables.prepare:run",
        "evolve": "evoensemble.tasks.tables.training:TableTask",
        "fit": "evoensemble.pipeline.tables.learners:agents",
        "ensemble": "evoensemble.pipeline.tables.ensemble:outcome",
        "survey": "evoensemble.pipeline.tables.survey:survey",
        "baseline": "evoensemble.pipeline.tables.learners:baseline",
    }

    def __init__(self, label: str = "", source: str | TableSource = "", split: Split | None = None) -> None:
        self.label, self.source, self.split = label, source, split or Split()
        if isinstance(source, TableSource):  # a usual shape, until the table has been measured
            packing = 1 if Path(source.path).suffix.lower() in (".csv", ".tsv", ".txt", ".data", ".arff") else 4
            self.size = Size(packing * Path(source.path).stat().st_size / (6 * 30), 30, 5)
        elif source:
            self.measured(Size(*BUILT_IN[source][:3]))

    def measured(self, size: Size) -> None:
        """Take note of the table's true size."""
        self.size = size
        if self.name == "regression":
            self.class_count = 0
        elif size.outputs > 1:
            self.class_count = int(size.outputs)

    def read_metric(self, check: Checker, asked: Any, where: str) -> Metric:
        if asked is not None:
            with check.catching(where):
                return resolve_metric(asked, self.name)
        return super().read_metric(check, None, where)

    def check_metric(self, check: Checker, metric: Metric, where: str) -> None:
        has_weight_column = isinstance(self.source, TableSource) and self.source.weight is not None
        with check.catching(where):
            metric.check_applicable(self.class_count, has_weight_column or self.weighs_classes)

    def preparation(self, data_dir: str | None, set_aside: str | None) -> Preparation:
        source, settings = self.source, {"split": self.split, "set_aside": set_aside, "kind": self.name}
        if isinstance(source, TableSource):
            files = {path: checksum(path) for path in (source.path, self.split.test_file) if path}
            return Preparation(settings | {"table": asdict(source), "files": files})
        settings |= {"builtin": source, "path": None, "files": {}}
        if not BUILT_IN[source].openml:
            return Preparation(settings | {"bundled": checksum(HEART) if source == "heart" else None})
        if copy := local_copy(source, data_dir):
            return Preparation(settings | {"path": str(copy), "files": {str(copy): checksum(copy)}})
        download = f"{RESULTS}/_downloads/{source}.csv.gz"
        return Preparation(settings | {"path": download}, downloads=(download,))

    @property
    def training_size(self) -> Size:
        rows, split = self.size.rows, self.split
        test = 0 if split.test_file else 1 / split.folds if split.folds else split.test
        held = sum(part * rows if part < 1 else part for part in (split.validation, test))
        return self.size._replace(rows=max(rows - held, rows / 100))

    def judging_seconds(self, settings: Settings, teams: float) -> float:
        rows, _, outputs = self.training_size
        return min(rows, settings.rows_per_generation or rows) * outputs * (2.5 + 0.5 * teams) * 1e-9

    def ensemble_cost(self, members: int, teams: float, metric: Metric) -> Cost:
        (rows, features, outputs), held = self.size, self.split.validation
        choosing = (held * rows if held < 1 else held) or self.training_size.rows
        each_team = metric.seconds_per_ensemble + choosing * outputs * (metric.seconds_per_output + 2e-11 * members)
        seconds = members * rows * outputs * 1e-8 + (members + teams) * each_team
        return job_cost(seconds, rows * (12 * features + 24 * members * outputs), rows / 2)
